"""Which examples each model is offered, and under which ids."""

import shutil

import pytest

import uaf
from tests.helpers import DATA, needs_data, write_table
from tests.sites import serving_folder
from uaf import InputError
from uaf.checkpoint.config import About
from uaf.web import real_examples, space
from uaf.web.examples import MOST_EXAMPLES, Examples

SYNTHETIC = ["synthetic-squeals", "synthetic-pig"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(real_examples, "cache_folder", lambda: tmp_path / "cache")


@pytest.fixture
def owned(tmp_path, pig_file):
    def add(*names):
        for name in names:
            (tmp_path / "owned" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(pig_file, tmp_path / "owned" / name)
        return tmp_path / "owned"

    return add


def offered(source, tmp_path, model):
    examples = Examples(source and str(source), tmp_path).offered("pig-context", model.config)
    return {each["id"]: each for each in examples}


def test_a_subfolder_is_for_its_own_model_and_the_owner_hears_of_the_rest(
    owned, hub, pig_model, tmp_path, capsys
):
    folder = owned("any.wav", "pig/b.wav", "pig-context/b.wav", "cat-context/purr.wav", "old-name/c.wav")
    hub.add("tests/examples", folder, "dataset")
    for source in (folder, "tests/examples"):
        assert list(offered(source, tmp_path, pig_model)) == [
            "any.wav",
            "pig/b.wav",
            "pig-context/b.wav",
            *SYNTHETIC,
        ]
    Examples(str(folder), tmp_path).report_unused({"pig-context": pig_model.config})
    said = capsys.readouterr().err
    assert said.count("is not offered") == 2 and "old-name/c.wav" in said


def test_a_full_folder_displaces_nothing_and_moves_no_id(owned, pig_model, tmp_path, capsys):
    before = Examples(str(owned("pig-context/a.wav")), tmp_path).find("pig-context/a.wav")
    folder = owned("a.wav", "a.flac", *(f"m{number:02}.wav" for number in range(MOST_EXAMPLES)))
    assert len(offered(folder, tmp_path, pig_model)) == MOST_EXAMPLES + 1 + len(SYNTHETIC)
    assert f"Only the first {MOST_EXAMPLES} of the {MOST_EXAMPLES + 2}" in capsys.readouterr().err
    assert Examples(str(folder), tmp_path).find("pig-context/a.wav") == before


@pytest.mark.parametrize("subject", ["a goat", "a guinea pig", About().subject])
def test_another_animal_gets_no_pig(pig_model, tmp_path, subject):
    config = pig_model.config.model_copy(update={"about": About(subject=subject)})
    assert Examples(None, tmp_path).offered("mine", config) == []


@pytest.mark.parametrize(("separator", "encoding"), [(",", "utf-8"), (";", "cp1252"), ("\t", "utf-16")])
def test_an_owners_table_gives_true_answers_and_credits(owned, pig_model, tmp_path, separator, encoding):
    folder, label = owned("pig/a.wav"), pig_model.labels[0]
    rows = [
        ["File", "Truth", "Author", "url", "Site"],
        ["pig\\a.wav", f"{label.lower()} ", "Zoë", "javascript:x", "Hill Farm"],
    ]
    (folder / "examples.csv").write_text("\r\n".join(map(separator.join, rows)), encoding)
    example = offered(folder, tmp_path, pig_model)["pig/a.wav"]
    assert example["truth"] == label
    assert example["files"]["audio"].items() >= {"author": "Zoë", "url": "", "trained": False}.items()
    space.write_examples(tmp_path / "space", folder)
    assert offered(tmp_path / "space" / "examples", tmp_path, pig_model)["pig/a.wav"] == example
    assert "Hill Farm" not in (tmp_path / "space" / "examples" / "examples.csv").read_text()
    write_table(folder / "examples.csv", [{"file": "gone.wav", "truth": label}])
    with pytest.raises(InputError, match=r"gone\.wav"):
        Examples(str(folder), tmp_path)


@needs_data
def test_the_real_examples_are_credited_and_the_first_has_a_plain_answer(tmp_path, monkeypatch, pig_model):
    monkeypatch.delenv("UAF_NO_FETCH", raising=False)
    with serving_folder(DATA / "examples") as url:
        rows = [row | {"url": f"{url}/{row['file']}"} for row in real_examples.listed()]
        monkeypatch.setattr(real_examples, "LIST", write_table(tmp_path / "list.csv", rows))
        real_examples.fetch()
    examples = Examples(None, tmp_path)
    for name in ("pig-valence", "garden-birds"):
        model = uaf.load(name)
        offers = examples.offered(name, model.config)
        result = model.predict(examples.find(offers[0]["id"]))
        assert (result.status, result.label) == ("ok", offers[0]["truth"])
        real = [file for each in offers if "synthetic" not in each["id"] for file in each["files"].values()]
        assert all(file["author"] and file["licence"] for file in real)
    assert set(offers[1]["files"]) == {"audio", "photo"}
    fetched = offered(None, tmp_path, pig_model)
    assert fetched["pig-barn"]["files"]["audio"]["trained"]
    copied = real_examples.cache_folder().rename(tmp_path / "space")
    assert offered(copied, tmp_path, pig_model) == fetched
