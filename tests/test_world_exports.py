"""A model with thousands of labels, a place and a date, through the command line, a survey and its review."""

import datetime

import pytest
from typer import Exit

from tests.birdnet import SOUND_MODEL, needs_birdnet
from tests.helpers import write_wav
from tests.surveys import table
from tests.test_world_birds import CUCKOO, LONDON, RATE, cuckoo
from uaf import InputError
from uaf.cli.predict import predict
from uaf.data.surveyed import Survey
from uaf.nn.birdnet import BirdnetHeads
from uaf.survey import Clock, Options, Review, survey
from uaf.web.review.requests import Query, Requests, Span

pytestmark = needs_birdnet
PLACE = {"latitude": LONDON[0], "longitude": LONDON[1]}


@pytest.fixture(autouse=True)
def weeks(monkeypatch):
    """Those that the range model is asked about."""
    monkeypatch.setenv("UAF_BIRDNET", str(SOUND_MODEL))
    asked, place = [], BirdnetHeads._place
    monkeypatch.setattr(BirdnetHeads, "_place", lambda *given: asked.append(given[1][0, 2]) or place(*given))
    return asked


@pytest.fixture
def card(tmp_path):
    write_wav(tmp_path / "card/wood/20240510_050000.wav", cuckoo(3), RATE)
    write_wav(tmp_path / "card/wood/03-04-2024_060000.wav", 0 * cuckoo(3), RATE)
    return tmp_path / "card"


def run(card, out, form, **options):
    with pytest.raises(Exit) as ended:
        predict([str(card)], "world-birds", form=form, out=out, **options)
    assert ended.value.exit_code == 0
    return out


def test_tables_name_only_the_birds_that_were_found(card, tmp_path, capsys):
    empty, full = table(run(card, tmp_path / "a.csv", "csv"))
    assert len(full) < 20 and "BirdNET" in full["credit"] and "BirdNET" in capsys.readouterr().err
    assert full["present"].startswith(CUCKOO) and (empty["present"], empty["events"]) == ("", "0")
    counts = [
        (row["label"], row["events"], row["status"]) for row in table(run(card, tmp_path / "b.csv", "counts"))
    ]
    assert counts[0] == ("", "0", "judged") and (CUCKOO, "1", "judged") in counts and len(counts) < 9
    assert "BirdNET" in run(card, tmp_path / "c.txt", "table").read_text().splitlines()[0]


def test_the_date_reaches_the_model_and_the_journal(card, tmp_path, weeks):
    out = run(card, tmp_path / "a.jsonl", "jsonl", date="2024-05-10", **PLACE)
    run(card, out, "jsonl", date="2024-05-10", **PLACE)
    assert weeks == [18]
    for options, cause in [
        (PLACE | {"date": "2024-01-10"}, "another date"),
        (PLACE, "another date"),
        (PLACE | {"date": "10/05/2024"}, "YYYY-MM-DD"),
        (PLACE | {"date": "2024-02-30"}, "YYYY-MM-DD"),
        ({"date": "2024-05-10"}, "only with a place"),
    ]:
        with pytest.raises(InputError, match=cause):
            run(card, out, "jsonl", **options)


def test_a_survey_gives_each_file_its_own_date(card, tmp_path, weeks):
    out, options = tmp_path / "spring", Options(location=LONDON)
    survey(card, "world-birds", out, options)
    assert weeks == [-1, 18]
    assert {row["label"] for row in table(out / "hours.csv")} == {
        row["label"] for row in table(out / "events.csv")
    } | {""}
    report = (out / "report.html").read_text()
    assert "BirdNET 2.4" in report and "Files to look at" not in report and "Ostrich" not in report
    for _ in range(2):  # once its name can be read, a file is analysed again
        survey(card, "world-birds", out, options, Clock(name_format="%d-%m-%Y_%H%M%S"))
    assert weeks == [-1, 18, 13] and len((out / "results.jsonl").read_text().splitlines()) == 2
    with pytest.raises(InputError, match="only with a place"):
        survey(card, "world-birds", tmp_path / "other", Options(date=datetime.date(2024, 1, 1)))


def test_species_that_call_at_once_are_reviewed_apart(card, tmp_path):
    survey(card, "world-birds", tmp_path / "spring")
    stored = Survey.read(tmp_path / "spring")
    stored.files[0].events = {
        "start": [0, 0],
        "end": [3, 3],
        "label": [CUCKOO, "Tawny Owl"],
        "confidence": [0.9, 0.8],
        "status": ["ok", "ok"],
    }
    stored.write()
    review = Review(stored.folder)
    page, owl = Requests(review), Span(recording=stored.files[0].id, end=3, label="Tawny Owl")
    assert [each["label"] for each in page.setup(Query())["labels"] if each["button"]] == [
        CUCKOO,
        "Tawny Owl",
    ]
    view = page.step(Query(action="call", span=owl, label="athene noctua"))
    offered = sorted((each["recording"] == owl.recording, each["label"] or "") for each in view["calls"])
    assert offered == [(False, ""), (True, CUCKOO)], "the other file is short and has no event"
    review.write_report()
    said = [(row["label"], row["reviewed as"]) for row in table(stored.folder / "events.csv")]
    assert said == [(CUCKOO, ""), ("Tawny Owl", "Little Owl")]
    assert page.step(Query(action="undo"))["again"]["label"] == "Tawny Owl"
