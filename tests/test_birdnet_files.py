"""Finding BirdNET's files."""

import pytest

from uaf import ModelError
from uaf.birdnet import files

MAKERS = ("audio-model.tflite", "meta-model.tflite", "labels/en_us.txt")
ANALYZER = ("B_Model_FP32.tflite", "B_MData_Model_V2_FP16.tflite", "B_Labels.txt")


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [folder / name for name in names]


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.delenv("UAF_BIRDNET", raising=False)
    monkeypatch.setattr(files.pooch, "os_cache", lambda name: tmp_path / "cache")


def test_the_fetched_files_are_found():
    assert not files.is_available()
    with pytest.raises(ModelError, match="run `uaf fetch birdnet`"):
        files.find_files()
    *expected, german = touch(files.fetch_folder(), *MAKERS, "labels/de.txt")
    found = files.find_files()
    assert found == files.BirdnetFiles(*expected) and files.is_available()
    assert (found.translated_labels("de"), found.translated_labels("fr")) == (german, None)


@pytest.mark.parametrize("names", [MAKERS, ANALYZER])
def test_the_users_own_copy_wins(tmp_path, monkeypatch, names):
    touch(files.fetch_folder(), *MAKERS)
    touch(tmp_path / "own [1]", "._B_Labels.txt", "B_MData_Model_FP16.tflite")
    own = touch(tmp_path / "own [1]", *names)
    monkeypatch.setenv("UAF_BIRDNET", str(own[0]))
    assert files.find_files() == files.BirdnetFiles(*own)


@pytest.mark.parametrize(("lacking", "cause"), [(0, "is not a file"), (1, "range model"), (2, "labels")])
def test_an_incomplete_copy_names_what_it_lacks(tmp_path, monkeypatch, lacking, cause):
    touch(files.fetch_folder(), *MAKERS)
    own = touch(tmp_path / "own", *MAKERS)
    own[lacking].unlink()
    monkeypatch.setenv("UAF_BIRDNET", str(own[0]))
    with pytest.raises(ModelError, match=cause):
        files.find_files()
