"""`uaf survey`: its tables, its reruns and its workers."""

import json
import multiprocessing
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time

import pytest
from typer.testing import CliRunner

from tests.helpers import ROOT
from tests.surveys import MODEL, make_card, record, table
from tests.test_survey_times import with_chunk
from uaf import InputError, Model
from uaf.cli import app
from uaf.data.surveyed import Survey
from uaf.survey import Clock, Options, survey

OUTPUTS = ("results.jsonl", "events.csv", "hours.csv", "files.csv")


@pytest.fixture
def card(tmp_path):
    return make_card(tmp_path / "card")


@pytest.fixture
def analysed(monkeypatch):
    """The name and location of each file that this process analyses."""
    seen, predict_many = [], Model.predict_many

    def spy(model, files, **options):
        seen.extend((os.path.basename(file), options["location"]) for file in files)
        return predict_many(model, files, **options)

    monkeypatch.setattr(Model, "predict_many", spy)
    return seen


def hours(out, label="hungry"):
    rows = (row for row in table(out / "hours.csv") if row["label"] == label)
    return {(row["site"], row["hour"]): (row["events"], round(60 * float(row["minutes"]))) for row in rows}


def test_hours_count_only_the_sound_that_was_judged(card, tmp_path):
    out = tmp_path / "out"
    (card / "south" / "20240501_070000.wav").write_bytes(b"")
    record(card / "south" / "20240501_080000.wav", [None, None])
    cut = record(card / "south" / "20240501_090000.wav", ["hungry", None, "hungry", "hungry"])
    cut.write_bytes(cut.read_bytes()[: 44 + 4 * 32_000])
    record(card / "=loose.wav", ["hungry"])
    assert CliRunner().invoke(app, ["survey", str(card), f"--model={MODEL}", f"--out={out}"]).exit_code == 1
    assert hours(out) == {
        ("card", ""): ("1", 2),
        ("north", "2024-05-01T05:00:00"): ("1", 4),
        ("north", "2024-05-01T06:00:00"): ("1", 2),
        ("north", "2024-05-03T18:00:00"): ("1", 6),
        ("south", "2024-05-01T06:00:00"): ("1", 6),
        ("south", "2024-05-01T07:00:00"): ("", 0),
        ("south", "2024-05-01T08:00:00"): ("0", 4),
        ("south", "2024-05-01T09:00:00"): ("1", 4),
    }
    events, rows = table(out / "events.csv"), table(out / "hours.csv")
    assert sum(int(row["events"] or 0) for row in rows) == len(events)
    assert sum(int(row["unsure"] or 0) for row in rows) == sum(row["status"] == "unsure" for row in events)
    assert events[3]["time"].startswith("2024-05-01T06:00:00.")
    report = (out / "report.html").read_text()
    assert all(each in report for each in ("No time was found for 1 file", "not be read", "only in part"))


def test_zones_change_without_analysing_again(card, tmp_path, analysed):
    out = tmp_path / "out"
    record(card / "west" / "20241027_005958.wav", ["hungry", "hungry"])
    with pytest.raises(InputError, match="--recorder-timezone"):
        survey(card, MODEL, out, clock=Clock(timezone="Europe/Berlin"))
    assert not analysed and not out.exists()
    survey(card, MODEL, out, clock=Clock("UTC", "Asia/Kolkata"))
    assert hours(out)["north", "2024-05-01T11:00:00+05:30"] == ("2", 6)
    survey(card, MODEL, out, clock=Clock(timezone="Europe/Berlin"))
    twice = {hour: counts for (site, hour), counts in hours(out).items() if site == "west"}
    assert twice == {"2024-10-27T02:00:00+02:00": ("1", 2), "2024-10-27T02:00:00+01:00": ("1", 2)}
    assert len(analysed) == 4


def test_a_rerun_adds_new_files_and_keeps_those_that_are_gone(card, tmp_path, analysed):
    out = tmp_path / "out"
    survey(card, MODEL, out)
    before, sounds = hours(out), (out / "report.html").read_text().count("<audio")
    shutil.rmtree(card)
    record(card / "east" / "20240601_120000.wav", [None], 9)
    survey(card, MODEL, out)
    assert hours(out) == before | {("east", "2024-06-01T12:00:00"): ("0", 2)} and len(analysed) == 4
    assert (out / "report.html").read_text().count("<audio") == sounds > 0


def test_a_copy_of_a_card_counts_once(card, tmp_path):
    survey(card, MODEL, tmp_path / "out")
    before = hours(tmp_path / "out")
    survey(shutil.copytree(card, tmp_path / "disk"), MODEL, tmp_path / "out")
    shutil.rmtree(card)
    result = Survey.read(tmp_path / "out")
    assert hours(tmp_path / "out") == before and "count once: 3 files" in result.notes[0]
    assert result.locate(result.files[0].id).is_relative_to(tmp_path / "disk")


def test_an_interrupted_survey_goes_on(card, tmp_path, analysed, monkeypatch):
    survey(card, MODEL, tmp_path / "whole")
    spy = Model.predict_many

    def stop(model, files, **options):
        if len(analysed) == 5:
            raise KeyboardInterrupt
        return spy(model, files, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Model, "predict_many", stop)
        survey(card, MODEL, tmp_path / "out")
    survey(card, MODEL, tmp_path / "out")
    assert len(analysed) == 6
    assert_same(tmp_path / "out", tmp_path / "whole")


def test_nothing_of_the_users_is_overwritten(card, tmp_path):
    (card / "events.csv").write_text("mine")
    with pytest.raises(InputError, match="would be lost"):
        survey(card, MODEL, card)
    assert (card / "events.csv").read_text() == "mine"
    survey(card, MODEL, tmp_path / "out")
    with pytest.raises(InputError, match="another min_confidence"):
        survey(card, MODEL, tmp_path / "out", Options(min_confidence=0.9))
    assert len(Survey.read(tmp_path / "out").files) == 3


def test_the_place_comes_from_the_options_or_else_each_file(tmp_path, analysed, monkeypatch):
    from uaf.nn.spec import NetworkSpec

    monkeypatch.setattr(NetworkSpec, "location_stream", "place")
    monkeypatch.setattr("uaf.predict.encoder.StreamEncoder.place", lambda encoder, *place: {})
    with_chunk(tmp_path / "card" / "a.wav", b"guan", b"Loc Position: 52.5 -1.25")
    record(tmp_path / "card" / "b.wav", [None])
    survey(tmp_path / "card", MODEL, tmp_path / "own")
    survey(tmp_path / "card", MODEL, tmp_path / "given", Options(location=(1, 2)))
    assert [place for _, place in analysed] == [(52.5, -1.25), None, (1, 2), (1, 2)]
    assert "none is known for 1 file (b.wav)" in Survey.read(tmp_path / "own").notes[-1]


def assert_same(out, other):
    for name in OUTPUTS:
        assert (out / name).read_bytes() == (other / name).read_bytes(), name


def test_workers_give_the_same_results(card, tmp_path, analysed, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (card / "empty.wav").write_bytes(b"")
    assert survey("card", os.path.relpath(MODEL), "pool", workers=2) == 1
    assert 0 < len(analysed) < 4 and not multiprocessing.active_children()
    survey("card", MODEL, "alone")
    assert_same(tmp_path / "pool", tmp_path / "alone")


def test_a_cluster_that_is_not_there_is_named(card, tmp_path):
    with socket.socket() as closed, pytest.raises(InputError, match="No Dask scheduler"):
        closed.bind(("127.0.0.1", 0))
        survey(card, MODEL, tmp_path / "out", cluster=f"127.0.0.1:{closed.getsockname()[1]}")


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(card, tmp_path):
    from distributed import LocalCluster

    survey(card, MODEL, tmp_path / "alone")
    with LocalCluster(
        n_workers=0, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        address = cluster.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host=127.0.0.1"]
        command += ["--nthreads=1", "--no-nanny", "--no-dashboard", f"--local-directory={tmp_path}"]
        held = []

        def kill_and_replace():
            while not held and doomed.poll() is None:
                time.sleep(0.02)
                held.extend(
                    task for worker in [*cluster.scheduler.workers.values()] for task in [*worker.processing]
                )
            doomed.send_signal(signal.SIGKILL)
            cluster.scale(2)

        with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.DEVNULL) as doomed:
            threading.Thread(target=kill_and_replace, daemon=True).start()
            try:
                assert survey(card, MODEL, tmp_path / "out", cluster=address) == 0
            finally:
                doomed.kill()
    assert held and held[0].suspicious == 1
    assert_same(tmp_path / "out", tmp_path / "alone")
    assert json.loads((tmp_path / "out" / "results.jsonl").read_text().splitlines()[0])["events"]
