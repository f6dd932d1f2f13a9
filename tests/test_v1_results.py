"""Results and journals that release 0.1.0 wrote go on in their own columns."""

import os
import re
import shutil
from pathlib import Path

import pytest

import uaf
from tests.helpers import ROOT
from uaf.predict.batch import Options, predict_paths

V1 = ROOT / "tests" / "v1"
NUMBER = re.compile(r"\d+\.\d+(?:e-\d+)?|\de-\d+")
WHISTLE = "card/6-whistle.flac"
# The whistle is out of scope, which release 0.1.0 wrote as zero calls: its old ending, and the new one.
ENDINGS = {
    "table": ("", ""),
    "jsonl": ("", ""),
    "csv": (",0,0\r\n", ",,\r\n"),
    "counts": (",0,0\r\n", ",,\r\n"),
    "events": ("", f"{WHISTLE},0,2.5,,\r\n"),
    "raven": ("", "8\tSpectrogram 1\t1\t{start}\t{end}\t0.0\t8000.0\t{text}\t\t" + WHISTLE + "\t0.0\n"),
    "audacity": ("", "{start}\t{end}\t{text}\n"),
}


@pytest.fixture(scope="module")
def model():
    return uaf.load(V1 / "model")


@pytest.fixture
def barn(tmp_path, monkeypatch):
    """A copy of the started run: its files have other paths and dates than its journals hold."""
    shutil.copytree(V1 / "started", tmp_path, dirs_exist_ok=True)
    shutil.copytree(V1 / "card", tmp_path / "card")
    monkeypatch.chdir(tmp_path)


def resume(model, form, **options):
    failed = predict_paths(model, ["card"], form, Path(f"{form}.txt"), Options(**options))
    return failed, Path(f"{form}.txt").read_bytes().decode()


def assert_alike(text, expected):
    assert NUMBER.sub("#", text) == NUMBER.sub("#", expected)
    numbers = [[float(each) for each in NUMBER.findall(one)] for one in (text, expected)]
    assert numbers[0] == pytest.approx(numbers[1], abs=2e-4)


def test_a_version_1_checkpoint_keeps_its_name(model):
    assert model.name == "model@3a004867f8af"


@pytest.mark.parametrize("form", ENDINGS)
def test_a_run_goes_on_as_release_1_went_on(model, barn, form):
    started, finished = (
        (V1 / each / f"{form}.txt").read_bytes().decode() for each in ("started", "finished")
    )
    durations = [result.duration or 0 for result in model.predict_many(sorted(Path("card").iterdir()))]
    old, new = ENDINGS[form]
    new = new.format(start=sum(durations[:-1]), end=sum(durations), text="not judged (out_of_scope)")
    failed, text = resume(model, form)
    assert failed == 1 and text.startswith(started) and finished.endswith(old)
    assert_alike(text, finished.removesuffix(old) + new)
    assert resume(model, form) == (1, text)


def test_its_error_row_gives_way_once_the_file_is_mended(model, barn):
    resume(model, "csv")
    shutil.copy("card/5-bleat.flac", "card/2-broken.wav")
    os.utime("card/3-quiet.flac", (1, 1))
    failed, text = resume(model, "csv")
    rows = [line.split(",") for line in text.splitlines()]
    assert not failed and [row[0][5] for row in rows[1:]] == list("123456")
    assert rows[2][2:4] == ["ok", "hungry"] and {len(row) for row in rows} == {15}


def test_a_card_that_moved_alone_is_known_by_its_dates(model, barn):
    for file in Path("card").rename("week 1").iterdir():
        os.utime(file, (1_700_000_000 + int(file.name[0]),) * 2)
    predict_paths(model, ["week 1"], "csv", Path("csv.txt"), Options())
    folders = [line.split("/")[0] for line in Path("csv.txt").read_text().splitlines()[1:]]
    assert folders == ["card"] * 3 + ["week 1"] * 3


def test_other_options_and_other_recordings_are_refused(model, barn):
    with pytest.raises(uaf.InputError, match="another min_confidence"):
        resume(model, "events", min_confidence=0.5)
    _, text = resume(model, "events")
    shutil.copy("card/5-bleat.flac", "card/1-bleats.flac")
    with pytest.raises(uaf.InputError, match=r"1-bleats\.flac has changed"):
        resume(model, "events")
    assert Path("events.txt").read_bytes() == text.encode()
