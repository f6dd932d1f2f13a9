"""`uaf deploy` against the loopback hub: its listing, its refusals, and the Space that it leaves."""

import copy
import hashlib
import os
import runpy
import sys
import types

import httpx
import numpy as np
import pytest
import soundfile
import soxr
from gradio_client import Client, handle_file
from PIL import Image

import uaf
from tests.helpers import serving, write_wav
from tests.test_hub import altered
from uaf.birdnet import download, files
from uaf.checkpoint.locate import bundled_names
from uaf.cli import publish
from uaf.signal.photo import read_photo
from uaf.web import real_examples
from uaf.web.deploy import _usual_models
from uaf.web.settings import Settings


@pytest.fixture(autouse=True)
def nothing_fetched(monkeypatch, tmp_path, hub):
    monkeypatch.setattr(real_examples, "cache_folder", lambda: tmp_path / "cache")
    yield
    hub.faults.clear()


@pytest.fixture
def deploy(capsys):
    def run(space, model="pig-valence", **options):
        capsys.readouterr()
        publish.deploy(space, [str(model)], **options)
        return capsys.readouterr().out

    return run


@pytest.fixture
def refused(hub, deploy):
    """Both the dry run and the real one are refused, and the Hub is as it was."""

    def run(cause, *arguments, dry_runs=(True, False), **options):
        before = copy.deepcopy(hub.repos)
        for dry_run in dry_runs:
            with pytest.raises(uaf.UafError, match=cause):
                deploy(*arguments, dry_run=dry_run, **options)
        assert hub.repos == before

    return run


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def test_what_holds_something_else_is_overwritten_only_when_asked(hub, deploy, refused, monkeypatch):
    hub.add("taken/pig-valence", altered({}))
    hub.add("taken/zoo", {"app.py": b"print('chat')", "notes.txt": b"notes"}, "space")
    both = "overwrite the Space taken/zoo and the model taken/pig-valence"
    refused(both, "taken/zoo", dry_runs=[False])
    listing = deploy("taken/zoo", dry_run=True)
    assert listing.count("OVERWRITES") == 2 and "notes.txt (already there)" in listing
    monkeypatch.setattr(sys, "stdin", types.SimpleNamespace(isatty=lambda: True))
    monkeypatch.setattr(publish, "confirm", lambda *_, **__: False)
    refused(both, "taken/zoo", dry_runs=[False])
    monkeypatch.setattr(publish, "confirm", lambda *_, **__: True)
    deploy("taken/zoo")
    assert uaf.load("taken/pig-valence").labels == uaf.load("pig-valence").labels
    assert hub.repos["space", "taken/zoo"].files["notes.txt"] == b"notes"


def test_a_redeploy_asks_only_about_a_model_that_changed_elsewhere(hub, deploy, refused, tmp_path):
    folder = write_files(tmp_path / "my pigs", altered({}))
    assert "again/my-pigs (new;" in deploy("again/zoo", folder)
    repo = hub.repos["model", "again/my-pigs"]
    repo.commit(repo.files | {"README.md": b"My own card."})
    assert "already on the Hub" in deploy("again/zoo", folder) and repo.files["README.md"] == b"My own card."
    write_files(folder, altered({"about": {"title": "Retrained"}}))
    assert "updates the one" in deploy("again/zoo", folder)
    assert f"again/my-pigs@{repo.head}".encode() in hub.repos["space", "again/zoo"].files["app.py"]
    repo.commit(altered({"about": {"title": "A colleague's"}}))
    refused("overwrite the model again/my-pigs", "again/zoo", folder, dry_runs=[False])
    assert (
        "OVERWRITES" in deploy("again/zoo", folder, overwrite=True)
        and b"Retrained" in repo.files["config.json"]
    )


def test_a_space_that_the_first_release_deployed_is_known_as_ours(hub, deploy):
    commit = hub.add("first/pig-valence", altered({}))
    app = f"from uaf.web.server import serve\n\nMODELS = ['first/pig-valence@{commit}']\n"
    hub.add("first/zoo", {"app.py": app.encode(), "uaf/web/shelf.py": b""}, "space")
    assert "OVERWRITES" not in deploy("first/zoo", hardware="t4-small")
    space = hub.repos["space", "first/zoo"]
    assert "uaf/web/shelf.py" not in space.files and space.settings["hardware"] == "t4-small"


@pytest.mark.parametrize("state", ["private", "gated"])
def test_a_model_that_the_space_could_not_load_is_refused(hub, refused, state):
    hub.add(f"{state}/pig-valence", altered({}))
    setattr(hub.repos["model", f"{state}/pig-valence"], state, True)
    for model in ("pig-valence", f"{state}/pig-valence"):
        refused(f"is {state} on the Hub", f"{state}/zoo", model, overwrite=True)


def test_a_bad_example_or_name_is_refused_by_the_dry_run_too(refused, tmp_path):
    write_wav(tmp_path / "long" / "a.wav", np.zeros(200_000), 1_000)
    refused("a.wav is longer than the limit", "bad/zoo", examples=tmp_path / "long")
    refused("not a photo", "bad/zoo", examples=write_files(tmp_path / "broken", {"a.jpg": b"words"}))
    refused("cannot be a name", "bad/zoo", write_files(tmp_path / "ブタ", altered({})))


def test_a_licence_that_the_hub_does_not_list_leaves_no_repo(hub, refused, tmp_path):
    folder = write_files(tmp_path / "pigs", altered({"about": {"licence": "CC BY 4.0"}}))
    refused("does not list the licence 'CC BY 4.0'", "licence/zoo", folder)
    with pytest.raises(uaf.ModelError, match="does not list the licence"):
        publish.push(str(folder), "licence/pigs")
    assert ("model", "licence/pigs") not in hub.repos


@pytest.mark.parametrize("name", ["tests/shown", "shown", "https://huggingface.co/tests/shown"])
def test_a_private_push_never_reaches_a_public_repo(hub, name):
    hub.add("tests/shown", {})
    with pytest.raises(uaf.ModelError, match="is public"):
        publish.push("pig-valence", name)
    hub.faults["/api/models/tests/shown"] = 500
    with pytest.raises(uaf.ModelError, match="HTTP 500"):
        publish.push("pig-valence", name)
    assert not hub.repos["model", "tests/shown"].files


def test_a_free_account_publishes_nothing_until_it_takes_zero_gpu(hub, deploy, refused, tmp_path):
    refused("--hardware zero-a10g", "free/zoo", dry_runs=[False])
    deploy("free/zoo", hardware="zero-a10g")
    assert "app.py" in hub.repos["space", "free/zoo"].files
    refused("asks for payment", "free/zoo", "pig-context", hardware="t4-small", dry_runs=[False])


def test_the_listing_names_what_is_private_and_what_is_removed(hub, deploy, pig_file):
    hub.add("closed/zoo", {"README.md": b""}, "space", private=True)
    public, private = deploy("closed/zoo", examples=pig_file.parent).split("This will stay private:")
    assert "closed/pig-valence" in public and "closed/zoo" not in public and "pig.wav" in private
    assert "examples/pig.wav" in deploy("closed/zoo").split("removed from the Space")[1]
    space = hub.repos["space", "closed/zoo"]
    assert space.private and not any(name.startswith("examples") for name in space.files)


def test_an_example_that_the_space_would_not_offer_is_named(pig_file, tmp_path, capsys):
    content = pig_file.read_bytes()
    folder = write_files(tmp_path / "mine", {"pig-valence/a.wav": content, "goats/b.wav": content})
    publish.deploy("dry/zoo", ["pig-valence"], examples=folder, dry_run=True)
    said = capsys.readouterr().err
    assert "goats/b.wav is not offered" in said and "a.wav" not in said


def test_a_dry_run_changes_nothing_and_needs_no_login(hub, deploy, monkeypatch):
    assert "the model dry/pig-valence (new;" in deploy("dry/zoo", dry_run=True)
    monkeypatch.setenv("HF_TOKEN", "")
    assert "the model dry/pig-valence (weights" in deploy("dry/zoo", dry_run=True)
    with pytest.raises(uaf.ModelError, match="not logged in"):
        deploy("dry/zoo")
    assert not any(name.startswith("dry/") for _, name in hub.repos)


def test_deployed_examples_lose_their_tags_and_keep_their_answers(
    hub, deploy, pig_model, pig_sound, tmp_path
):
    mine = tmp_path / "mine"
    write_wav(mine / "call.wav", soxr.resample(pig_sound, 32_000, 96_000) / 100, 96_000, subtype="PCM_24")
    with soundfile.SoundFile(mine / "call.mp3", "w", 32_000, 2) as file:
        file.artist = "Hill Farm"
        file.write(np.column_stack([pig_sound, pig_sound / 2]))
    tags = Image.Exif()
    tags[0x0112], tags[0x013B] = 6, "Hill Farm"
    Image.effect_noise((64, 48), 40).save(mine / "bird.jpg", exif=tags)
    deploy("same/zoo", examples=mine)
    space = write_files(tmp_path / "space", hub.repos["space", "same/zoo"].files) / "examples"
    for name in ("call.mp3", "bird.jpg"):
        assert b"Hill Farm" in (mine / name).read_bytes() and b"Hill Farm" not in (space / name).read_bytes()
    assert read_photo(space / "bird.jpg") == read_photo(mine / "bird.jpg")
    for name in ("call.wav", "call.mp3"):
        here, there = (pig_model.predict(folder / name).to_dict() for folder in (mine, space))
        assert (
            there["probabilities"] == pytest.approx(here["probabilities"], abs=1e-3) and here["probabilities"]
        )


def test_fetched_examples_are_deployed_unchanged_with_their_credits(
    hub, deploy, pig_file, tmp_path, monkeypatch
):
    content = pig_file.read_bytes()
    write_files(tmp_path / "cache", {"grunt.wav": content})
    row = {"file": "grunt.wav", "author": "Hill Farm", "sha256": hashlib.sha256(content).hexdigest()}
    rows = real_examples.listed()
    monkeypatch.setattr(real_examples, "listed", lambda: [rows[0] | row, *rows])
    credit = f"Hill Farm, {rows[0]['licence']}"
    assert f"grunt.wav ({credit})" in deploy("real/zoo")
    files = hub.repos["space", "real/zoo"].files
    assert {name: files[name] for name in files if name.startswith("examples/")} == {
        "examples/grunt.wav": content
    }
    assert credit in files["README.md"].decode() and rows[1]["file"] not in files["README.md"].decode()


def test_a_space_fetches_birdnet_itself_and_starts_without_it(hub, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("UAF_NO_FETCH", "1")
    monkeypatch.delenv(files.VARIABLE, raising=False)
    for module in (download, files):
        monkeypatch.setattr(module, "fetch_folder", lambda: tmp_path / "birdnet")
    publish.deploy("wild/zoo", ["pig-valence", "world-birds"])
    assert "from its makers" in capsys.readouterr().out
    space = hub.repos["space", "wild/zoo"].files
    assert b"ai-edge-litert" in space["requirements.txt"] and b"BirdNET 2.4" in space["README.md"]
    assert not any(name.endswith(".tflite") for repo in hub.repos.values() for name in repo.files)
    demo = runpy.run_path(str(write_files(tmp_path / "space", space) / "app.py"))["demo"]
    assert list(demo._service.models.owned) == ["wild/pig-valence"]
    said = capsys.readouterr().err
    assert "carries on without BirdNET" in said and "wild/world-birds is not offered" in said
    assert _usual_models() == [name for name in bundled_names() if name != "world-birds"]
    monkeypatch.delenv("UAF_NO_FETCH")
    assert "world-birds" in _usual_models()


def test_options_win_over_variables_and_variables_over_a_deployment(monkeypatch):
    deployed = Settings(["zoo/pigs@abc", "zoo/cats@def"], "examples", False)
    assert deployed.with_environment() == deployed
    monkeypatch.setenv("UAF_MODELS", "cats, other/goats")
    monkeypatch.setenv("UAF_EXAMPLES", "https://huggingface.co/datasets/zoo/calls")
    monkeypatch.setenv("UAF_VISITOR_MODELS", "1")
    assert deployed.with_environment() == Settings(["zoo/cats@def", "other/goats"], "zoo/calls", True)
    assert Settings.from_environment(["pigs"], None, False) == Settings(["pigs"], "zoo/calls", False)


def test_a_deployed_space_starts_from_its_own_files_and_obeys_its_variables(hub, pig_file, tmp_path):
    publish.deploy("museum/zoo", ["pig-valence", "pig-context"])
    space = hub.repos["space", "museum/zoo"]
    assert not space.private and b"\ndatasets==" in space.files["requirements.txt"]
    assert b"litert" not in space.files["requirements.txt"] and b"birdnet" not in space.files["app.py"]
    assert not any(name.startswith(("models", "tests", "uaf/train")) for name in space.files)
    hub.add("museum/calls", {"hub-grunt.wav": pig_file.read_bytes()}, "dataset")
    # Without `site`, the installed checkout is out of reach and only the libraries are on the path.
    environment = {
        "PYTHONPATH": os.pathsep.join(each for each in sys.path if "site-packages" in each),
        "HF_TOKEN": "",
        "HF_HOME": str(tmp_path / "home"),
        "UAF_MODELS": "pig-context",
        "UAF_EXAMPLES": "museum/calls",
    }
    folder = write_files(tmp_path / "space", space.files)
    with serving(sys.executable, "-S", "app.py", cwd=folder, env=environment) as url:
        record = Client(url).predict(audio=handle_file(pig_file), api_name="/predict")
        assert "hub-grunt" in httpx.get(f"{url}/uaf/setup").text
    assert record["model"] == f"museum/pig-context@{hub.repos['model', 'museum/pig-context'].head}"
    assert record["label"]
