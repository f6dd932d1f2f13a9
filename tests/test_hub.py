"""Checkpoints on disk and on the Hub, pushing, deploying, and strangers' models."""

import json
import os
import shutil

import pytest
from huggingface_hub import ModelCard

import uaf
from tests.helpers import ROOT, free_port, uaf_command
from uaf.checkpoint.locate import bundled_names, locate, read_config
from uaf.checkpoint.untrusted import MAX_BYTES, check_bounds, public_name, read_public
from uaf.train.recipe import merge, read_recipe
from uaf.web.model_cache import ModelCache
from uaf.web.settings import Settings

PIGS = ROOT / "models" / "pig-context"


def altered(changes):
    files = {name: (PIGS / name).read_bytes() for name in ("config.json", "model.safetensors")}
    return files | {"config.json": json.dumps(merge(json.loads(files["config.json"]), changes)).encode()}


def test_a_name_a_folder_and_a_hub_id_load_alike(hub, pig_model, pig_file):
    first = hub.add("tests/pigs", altered({}))
    hub.add("tests/pigs", altered({"about": {"title": "Second"}}))
    pinned, newest, local = uaf.load(f"tests/pigs@{first}"), uaf.load("tests/pigs"), uaf.load(PIGS)
    assert pinned.name == f"tests/pigs@{first}" and newest.config.about.title == "Second"
    assert (
        pinned.predict(pig_file).chunks
        == local.predict(pig_file).chunks
        == pig_model.predict(pig_file).chunks
    )


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (None, "not found on the Hub"),
        ({"config.json": b'{"model_type": "bert"}'}, "not a UAF model"),
        ({"config.json": altered({})["config.json"], "pytorch_model.bin": b"pickle"}, "model.safetensors"),
        (altered({"format_version": 99}), "upgrade UAF"),
        (altered({"network": {"latent": 32}}), "do not match"),
        (altered({"gate": None}), "do not match"),
    ],
)
def test_a_foreign_checkpoint_gets_one_sentence(hub, files, cause, request):
    name = f"tests/foreign-{request.node.callspec.indices['files']}"
    if files:
        hub.add(name, files)
    with pytest.raises(uaf.ModelError, match=cause) as refusal:
        uaf.load(name)
    assert "\n" not in str(refusal.value)


def test_no_network_gets_one_sentence(pig_file):
    environment = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    done = uaf_command("predict", pig_file, "--model", "tests/far-away", env=environment)
    assert done.returncode == 2 and "cannot be reached" in done.stderr


def test_push_is_private_and_sends_only_the_model(hub, goat_model):
    pinned = uaf_command("push", goat_model, "tests/goat").stdout.strip()
    repo = hub.repos["model", "tests/goat"]
    assert repo.private and repo.files.keys() == {"config.json", "model.safetensors", "README.md"}
    assert ModelCard(repo.files["README.md"].decode()).data.eval_results[0].metric_type == "accuracy"
    assert uaf.load(pinned).labels == ("content", "hungry")
    hub.add("tests/open", {})
    assert "is public" in uaf_command("push", goat_model, "tests/open").stderr
    assert not hub.repos["model", "tests/open"].files


def test_visitors_never_use_the_owners_token_or_paths(hub, tmp_path, monkeypatch):
    hub.add("tests/secret", altered({}), private=True)
    shutil.copytree(PIGS, tmp_path / "local" / "model")
    monkeypatch.chdir(tmp_path)
    models, first = ModelCache(Settings(["pig-valence"]), "cpu"), len(hub.requests)
    for name in ("tests/secret", "local/model", str(PIGS), "../models/pig-context"):
        with pytest.raises(uaf.ModelError):
            models.get(name)
    for number in range(5):
        hub.add(f"tests/public{number}", altered({}))
        assert len(models.get(f"tests/public{number}").labels) == 16
    assert len(models._fetched) == 3
    assert not any(authorised for _, _, authorised in hub.requests[first:])
    with pytest.raises(uaf.ModelError, match="no such model"):
        ModelCache(Settings(["pig-valence"], visitor_models=False), "cpu").get("tests/public0")


@pytest.mark.parametrize(
    "changes",
    [
        {"network": {"streams": {"spectrogram": {"encoder": {"layers": [[2048, 1, 1]] * 8}}}}},
        {"network": {"streams": {"spectrogram": {"features": {"window_ms": 200, "hop_ms": 1}}}}},
        {"sound": {"chunk_s": 0.05, "overlap": 0.9}},
        {
            "network": {
                "streams": {"photo": {"features": {"kind": "photo", "model": "tests/huge", "size": 8}}}
            }
        },
        {"network": {"streams": {"net": {"features": {"kind": "birdnet", "file": "a.tflite", "size": 8}}}}},
    ],
)
def test_a_strangers_config_is_bounded_before_its_weights_are_fetched(hub, changes):
    hub.add("tests/greedy", altered(changes))
    first = len(hub.requests)
    with pytest.raises(uaf.ModelError, match=r"too large|does not offer"):
        read_public(public_name("tests/greedy"), [])
    assert not any("safetensors" in path for _, path, _ in hub.requests[first:])


def test_a_strangers_files_are_bounded(hub):
    hub.add("tests/wordy", altered({}) | {"config.json": b" " * (MAX_BYTES["config.json"] + 1)})
    with pytest.raises(uaf.ModelError, match="limit of 1 MB"):
        read_public(public_name("tests/wordy"), [])


def test_ordinary_models_are_within_the_bounds():
    configs = [read_config(locate(name)) for name in bundled_names() if name != "world-birds"]
    recipes = [read_recipe(name) for name in ("paper", "compact-transformer", "compact-gru")]
    configs += [
        configs[0].model_copy(update={"network": each.network, "sound": each.sound}) for each in recipes
    ]
    assert [check_bounds(config, "model", []) for config in configs] == [None] * 7
