"""Every format says which events are unsure, and none reads as zero calls where nothing was judged."""

import csv
import io
import json

import pytest
from typer.testing import CliRunner

import uaf
from tests.helpers import ROOT, write_wav
from uaf.cli import app
from uaf.predict.export import WRITERS
from uaf.signal.unread import cut_note, gaps_note

V1 = ROOT / "tests" / "v1"
BLEATS = V1 / "card" / "4-bleats.flac"  # content, an unsure content, hungry


@pytest.fixture(scope="module")
def model():
    return uaf.load(V1 / "model")


@pytest.fixture(scope="module")
def records(model, tmp_path_factory):
    names = ("unsure", "error", "no_call", "bleats", "ok", "out_of_scope")
    results = model.predict_many(sorted((V1 / "card").iterdir()))
    found = {name: result.to_dict() for name, result in zip(names, results, strict=True)}
    cut = write_wav(tmp_path_factory.mktemp("cut") / "cut.wav", [0.0] * 64_000, 16_000)
    cut.write_bytes(cut.read_bytes()[:64_044])
    answer = {"status": "ok", "label": "hungry", "confidence": 0.9}
    return found | {
        "unread": model.predict(cut).to_dict(),
        "no_sound": found["error"] | answer | {"error": None},
        "photo and other sound": found["out_of_scope"]
        | answer
        | {"inputs": {"audio": {"status": "out_of_scope"}}},
    }


def text(model, form, record):
    writer = WRITERS[form](model.config)
    return writer.header().lstrip("\ufeff") + writer.write(record)


def rows(model, form, record):
    return list(
        csv.DictReader(io.StringIO(text(model, form, record)), delimiter="\t" if form == "raven" else ",")
    )


def column(table, *names):
    return [tuple(row[name] for name in names) if names[1:] else row[names[0]] for row in table]


def test_every_format_tells_ok_from_unsure(model, records):
    record, statuses = records["bleats"], ["ok", "unsure", "ok"]
    assert column(json.loads(text(model, "jsonl", record))["events"], "status") == statuses
    assert column(rows(model, "events", record), "status") == statuses
    assert column(rows(model, "raven", record), "Status") == statuses
    assert text(model, "audacity", record).split()[2::3] == ["content", "content?", "hungry"]
    assert "Events: content 2 (1 unsure), hungry 1\n" in text(model, "table", record)
    unsure, expected = ("unsure content", "unsure hungry"), [("2", "1", "1", "0")]
    assert column(rows(model, "counts", record), "content", "hungry", *unsure) == expected
    assert column(rows(model, "csv", record), "events content", "events hungry", *unsure) == expected
    assert column(rows(model, "present", record), "label", "events") == [("content", "1"), ("hungry", "1")]
    only_unsure = record | {"events": record["events"][1:2], "present": []}
    assert column(rows(model, "present", only_unsure), "label", "events", "status") == [("", "1", "unsure")]


@pytest.mark.parametrize("case", ["error", "out_of_scope", "no_sound", "unread", "photo and other sound"])
def test_what_was_not_judged_is_never_zero_calls(model, records, case):
    record, status = records[case], "out_of_scope" if " " in case else case
    for form in ("events", "present"):
        assert column(rows(model, form, record), "label", "status") == [("", status)]
    assert column(rows(model, "counts", record), "content", "unsure hungry", "status")[-1] == ("", "", status)
    assert column(rows(model, "csv", record), "events content", "unsure hungry") == [("", "")]
    (selection,) = rows(model, "raven", record)
    assert (selection["Annotation"], selection["Status"]) == (f"not judged ({status})", status)
    assert float(selection["Begin Time (s)"]) < float(selection["End Time (s)"])
    assert text(model, "audacity", record).endswith(f"\tnot judged ({status})\n")


def test_no_call_is_a_true_zero(model, records):
    quiet = records["no_call"]
    assert column(rows(model, "counts", quiet), "content", "hungry", "status") == [("0", "0", "judged")]
    assert column(rows(model, "csv", quiet), "events content", "events hungry") == [("0", "0")]
    assert not any(rows(model, form, quiet) for form in ("events", "present", "raven"))
    assert text(model, "audacity", quiet) == ""


def test_counts_follow_the_damage_minute_by_minute(model, records):
    record = records["bleats"] | {
        "duration": 250.004,
        "notes": [cut_note(250.004, 600), gaps_note([(50, 130)])],
    }
    assert column(rows(model, "counts", record), "start", "end", "content", "unsure hungry", "status") == [
        ("0", "60", "2", "", "partial"),
        ("60", "120", "", "", "unread"),
        ("120", "180", "", "", "partial"),
        ("180", "240", "0", "0", "judged"),
        ("240", "250.004", "0", "0", "judged"),
        ("250.0", "600.0", "", "", "unread"),
    ]
    unread = [("50.0", "130.0", "unread"), ("250.0", "600.0", "unread")]
    assert column(rows(model, "events", record), "start", "end", "status")[3:] == unread


def test_present_and_the_minimum_confidence_on_the_command_line():
    def predict(*options):
        return CliRunner().invoke(app, ["predict", str(BLEATS), "--model", str(V1 / "model"), *options])

    done = predict("--format", "present", "--min-confidence", "0.995")
    assert done.exit_code == 0 and [line.split(",")[1] for line in done.stdout.splitlines()] == [
        "label",
        "content",
    ]
    assert "unsure" not in predict("--format", "events", "--min-confidence", "0.96").stdout
    refused = predict("--format", "csv", "--min-confidence", "50")
    assert "from 0 to 1" in str(refused.exception) and not refused.stdout
