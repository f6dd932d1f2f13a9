"""A run that is repeated holds each file once, as it is now, whatever happened to the files in between."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import uaf
from tests.helpers import ROOT, bleat, write_wav
from uaf.predict.batch import Options, expand, predict_paths
from uaf.predict.journal import Journal
from uaf.signal.files import visible_files


@pytest.fixture(scope="module")
def model():
    return uaf.load(ROOT / "tests" / "v1" / "model")


def record(path, calls=2, seed=0):
    """A longer recording begins as a shorter one with the same seed."""
    rng, gap = np.random.default_rng(seed), np.zeros(12_000, np.float32)
    parts = [np.concatenate([bleat("hungry", rng), gap, gap])[:24_000] for _ in range(calls)]
    return write_wav(Path(path), np.concatenate([gap, *parts]), 16_000)


@pytest.fixture
def farm(tmp_path, monkeypatch):
    for seed, name in enumerate(("a.wav", "b.wav", "pen/c.wav")):
        record(tmp_path / "farm" / "card" / name, seed=seed)
    monkeypatch.chdir(tmp_path / "farm")
    return tmp_path / "farm"


@pytest.fixture
def run(model, monkeypatch):
    """Gives the rows, and leaves in `run.read` the names of the files that were analysed."""

    def predict_many(files, **options):
        run.read = [Path(file).name for file in files]
        return type(model).predict_many(model, files, **options)

    def run(form="raven", out="out.txt", paths=("card",)):
        run.failed = predict_paths(model, paths, form, Path(out), Options())
        return [line.replace("\t", ",").split(",") for line in Path(out).read_text().splitlines()]

    monkeypatch.setattr(model, "predict_many", predict_many)
    return run


def assert_as_if_fresh(run, form="raven"):
    def cells(rows):
        return [float(cell) if cell.replace(".", "", 1).isdigit() else cell for row in rows for cell in row]

    resumed, fresh = run(form), run(form, "fresh.txt")
    Path("fresh.txt").unlink()
    assert cells(resumed) == pytest.approx(cells(fresh), abs=5e-4) and len(resumed) > 2


@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
def test_the_whole_folder_may_move_or_be_copied(farm, run, relocate, monkeypatch):
    (farm / "card" / "empty.wav").touch()
    rows = run()
    monkeypatch.chdir(relocate(farm, farm.with_name("renamed")))
    assert run() == rows and run.read == ["empty.wav"]


def test_recordings_may_be_renamed_touched_or_reached_by_a_link(farm, run):
    (farm / "card" / "empty.wav").touch()
    rows = run()
    os.rename("card", "week 1")
    os.rename("week 1/a.wav", "week 1/monday.wav")
    os.utime("week 1/b.wav", (1, 1))
    os.symlink("week 1", "latest")
    assert run(paths=["week 1", "latest"]) == rows and run.read == ["empty.wav"]
    assert run(paths=["latest"]) == rows and run.read == ["empty.wav"]


def test_a_copy_and_a_twin_recorders_card_are_new_files(farm, run):
    run("csv")
    shutil.copy2("card/a.wav", "card/copy.wav")
    assert len(run("csv")) == 5
    twin, status = record("twin/a.wav", seed=9), os.stat("card/a.wav")
    os.utime(twin, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert twin.stat().st_size == status.st_size
    shutil.rmtree("card")
    rows = run("csv", paths=["twin"])
    assert [row[0] for row in rows[4:]] == ["card/copy.wav", "twin/a.wav"]
    os.makedirs("card")
    shutil.copy2(twin, "card")
    with pytest.raises(uaf.InputError, match=r"card/a\.wav has changed"):
        run("csv")
    assert run("csv", paths=["twin"]) == rows


@pytest.mark.parametrize("form", ["raven", "audacity", "counts", "csv"])
def test_grown_and_mended_files_take_their_own_place(farm, run, form):
    Path("card/b.wav").write_text("not sound " * 30)
    run(form)
    assert run.failed == 1
    record("card/a.wav", calls=4)
    record("card/b.wav", calls=3, seed=1)
    run(form)
    assert not run.failed and run.read == ["a.wav", "b.wav"]
    record("card/pen/d.wav", seed=3)
    assert_as_if_fresh(run, form)


def test_a_file_that_grows_just_after_it_was_read_is_read_again(farm, run, model, monkeypatch):
    def decide_each(*arguments):
        record("card/a.wav", calls=4)
        return type(model.judge).decide_each(model.judge, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(model.judge, "decide_each", decide_each)
        assert run("csv")[1][6] == "3.75"
    assert run("csv")[1][6] == "6.75" and run.read == ["a.wav"]


def test_an_error_is_retried_though_the_file_is_unchanged(farm, run, monkeypatch):
    def refuse(path, *arguments, opened=Path.open, **options):
        if path.name == "b.wav":
            raise PermissionError(13, "Permission denied")
        return opened(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", refuse)
        assert "b.wav cannot be read: permission denied." in run("csv")[2]
    assert_as_if_fresh(run, "csv")


def test_a_folder_that_cannot_be_opened_is_an_error_until_it_can(farm, run, monkeypatch):
    def refuse(path, scandir=os.scandir):
        if Path(path).name == "pen":
            raise PermissionError(13, "Permission denied", os.fspath(path))
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refuse)
        for _ in range(2):
            assert run("events")[5:] == [["card/pen", "", "", "", "", "error"]] and run.failed == 1
        with pytest.raises(uaf.InputError, match="card/pen cannot be opened"):
            list(visible_files(Path("card")))
    assert_as_if_fresh(run, "events")


def test_a_result_outlives_its_file(farm, run):
    files = expand(["card"], True, False)
    rows = run(paths=files)
    os.remove("card/b.wav")
    assert run(paths=files) == rows and not run.read


@pytest.mark.parametrize("step", [".out.txt.settling", ".out.txt.partial"])
def test_a_kill_while_rows_are_replaced_loses_nothing(farm, run, monkeypatch, step):
    def replace(path, target, replaced=Path.replace):
        if path.name == step and settling:
            raise KeyboardInterrupt
        return replaced(path, target)

    def copy(*arguments, copied=Journal._copy):
        settling.append(True)
        return copied(*arguments)

    run()
    record("card/a.wav", calls=3)
    settling = []
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", replace)
        patch.setattr(Journal, "_copy", copy)
        run()
    run()
    assert not run.read
    assert_as_if_fresh(run)


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.sampled_from(["grow", "touch", "move"]), st.integers(0, 2)), max_size=4), st.data()
)
def test_any_changes_between_runs_leave_each_file_once(model, tmp_path_factory, changes, data):
    base = tmp_path_factory.mktemp("farm")
    card, out, calls = base / "card", base / "out.csv", [1, 0, 1]  # the second file starts out empty
    record(card / "0.wav", 1, 0), (card / "1.wav").touch(), record(card / "2.wav", 1, 2)
    predict_paths(model, [str(card)], "csv", out, Options())
    for change, number in changes:
        if change == "move":
            card = card.rename(f"{card}{number}")
        elif change == "touch":
            os.utime(card / f"{number}.wav", (number, number))
        else:
            calls[number] += 1
            record(card / f"{number}.wav", calls[number], number)
        if data.draw(st.booleans()):
            predict_paths(model, [str(card)], "csv", out, Options())
    predict_paths(model, [str(card)], "csv", out, Options())
    rows = [line.split(",") for line in out.read_text().splitlines()[1:]]
    expected = [
        (f"{number}.wav", str(0.75 + 1.5 * count) if count else "") for number, count in enumerate(calls)
    ]
    assert [(row[0][-5:], row[6]) for row in rows] == expected
