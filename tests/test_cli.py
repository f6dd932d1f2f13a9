"""`uaf predict`, its exports, and going on after an interruption."""

import csv
import io
import json
import shutil
import subprocess
import sys
import time

import crowsetta
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import uaf
from tests.helpers import uaf_command, write_wav
from uaf import InputError
from uaf.predict.batch import expand
from uaf.predict.export import WRITERS
from uaf.predict.output import Output


@pytest.fixture(scope="module")
def card(tmp_path_factory, pig_file):
    """A recorder's card, with the litter that cards collect."""
    folder = tmp_path_factory.mktemp("card")
    write_wav(folder / "day 1" / "0 quiet.wav", np.zeros(64_000))
    for name in ("day 1/=1+1 Ferkel é.WAV", "day 1/no suffix", ".hidden.wav", "day 1/._a.wav"):
        shutil.copy(pig_file, folder / name)
    (folder / "CONFIG.TXT").write_text("gain: medium")
    (folder / "broken.wav").write_text("not sound " * 30)
    return folder


@pytest.fixture(scope="module")
def records(pig_model, card):
    return [result.to_dict() for result in pig_model.predict_many(expand([str(card)], True, False))]


def export(form, model, records):
    writer = WRITERS[form](model.config)
    return writer.header() + "".join(map(writer.write, records))


def test_a_folder_gives_the_librarys_records_and_exit_code_1(card, records):
    done = uaf_command("predict", card, "--model", "pig-context", "--format", "jsonl")
    printed = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 1 and "broken.wav is not an audio file" in done.stderr
    assert [each["status"] for each in printed][:2] == ["error", "no_call"] and len(printed) == 4
    assert printed == records


def test_the_table_and_the_list_of_models(pig_model, pig_file):
    done = uaf_command(
        "predict", pig_file, "--model", "pig-context", "--noise-snr", "20", "--noise-on", "waveform"
    )
    expected = pig_model.predict(pig_file, noise=uaf.Noise(20, "waveform"))
    assert done.returncode == 0 and pig_model.config.display(expected.label) in done.stdout
    listed = [line.split()[0] for line in uaf_command("models").stdout.splitlines()]
    assert listed == ["pig-context", "pig-valence", "cat-context", "garden-birds"]


@pytest.mark.parametrize(
    "options", [[], ["--model", "unicorn"], ["--model", "pig-context", "--noise-on", "photo"]]
)
def test_misuse_exits_with_2(pig_file, options):
    done = uaf_command("predict", pig_file, *options)
    assert (done.returncode, done.stdout) == (2, "") and "Error" in done.stderr


def test_raven_and_audacity_open_in_crowsetta(pig_model, records, tmp_path):
    events = [event for record in records for event in record["events"]]
    (tmp_path / "raven.txt").write_text(export("raven", pig_model, records))
    raven = crowsetta.formats.bbox.Raven.from_file(tmp_path / "raven.txt")
    table = raven.df
    assert len(raven.to_bbox()) == len(events) + 1
    assert table["annotation"].tolist() == ["not judged (error)", *(event["label"] for event in events)]
    assert table["Selection"].tolist() == list(range(1, len(events) + 2))
    shifts = (table["begin_time_s"] - table["File Offset (s)"]).round(2).unique()
    assert shifts.tolist() == pytest.approx([0, 2, 2 + records[2]["duration"]], abs=0.01)
    (tmp_path / "labels.txt").write_text(export("audacity", pig_model, records[2:3]))
    sequence = crowsetta.formats.seq.AudSeq.from_file(tmp_path / "labels.txt").to_seq()
    assert sequence.onsets_s.tolist() == pytest.approx(
        [event["start"] for event in records[2]["events"]], abs=1e-3
    )


def test_counts_add_up_to_the_events(pig_model, records):
    counts, events = (
        list(csv.DictReader(io.StringIO(export(form, pig_model, records)))) for form in ("counts", "events")
    )
    total = sum(int(row[label] or 0) for row in counts for label in pig_model.labels)
    assert total == sum(bool(row["label"]) for row in events) > 0


@given(st.sampled_from("=+-@"), st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12))
def test_names_stay_text_in_every_spreadsheet(pig_model, records, sign, rest):
    record = records[2] | {"file": sign + rest}
    for form in ("csv", "events", "counts", "present"):
        text = export(form, pig_model, [record])
        assert (
            text[0] == "\ufeff" and list(csv.reader(io.StringIO(text, newline="")))[1][0] == f"'{sign}{rest}"
        )
    assert {line.count("\t") for line in export("raven", pig_model, [record]).splitlines()} == {11}


@pytest.mark.parametrize("form", ["raven", "csv", "jsonl"])
def test_a_write_that_was_cut_short_is_made_good(pig_model, records, tmp_path, form):
    out, files = tmp_path / "out.txt", [record["file"] for record in records]
    with Output(out, WRITERS[form](pig_model.config), {"model": "a"}) as output:
        for record in records[:3]:
            output.add(record)
    out.write_bytes(out.read_bytes()[:-9])
    with Output(out, WRITERS[form](pig_model.config), {"model": "a"}) as output:
        assert output.pending(files) == [files[0], *files[2:]]  # the first gave an error
        for record in [records[0], *records[2:]]:
            output.add(record)
    assert out.read_bytes().decode() == export(form, pig_model, records)


def test_other_files_and_other_models_results_are_never_touched(pig_model, records, tmp_path):
    out, writer = tmp_path / "out.csv", WRITERS["csv"](pig_model.config)
    with Output(out, writer, {"model": "a"}) as output:
        output.add(records[2])
    written = out.read_bytes()
    for content, model, cause in (
        (written, "b", "another model"),
        (written + b"mine", "a", "not as a run"),
        (b"my thesis", "a", "not as a run"),
    ):
        out.write_bytes(content)
        with pytest.raises(InputError, match=cause), Output(out, writer, {"model": model}):
            pass
        assert out.read_bytes() == content


def test_a_killed_run_goes_on_where_it_stopped(pig_file, tmp_path):
    (tmp_path / "card").mkdir()
    for number in range(150):
        (tmp_path / "card" / f"{number:03}.wav").symlink_to(pig_file)
    out = tmp_path / "out.jsonl"
    arguments = ["predict", tmp_path / "card", "--model", "pig-context", "--out", out]
    with subprocess.Popen([sys.executable, "-m", "uaf", *arguments]) as process:
        while process.poll() is None and not (out.exists() and out.read_bytes().count(b"\n") > 2):
            time.sleep(0.01)
        process.kill()
    assert out.read_bytes().count(b"\n") < 150
    assert "already in" in uaf_command(*arguments).stderr
    names = [json.loads(line)["file"][-7:] for line in out.read_text().splitlines()]
    assert names == [f"{number:03}.wav" for number in range(150)]
