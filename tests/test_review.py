"""Reviewing a survey: the order, what is stored, what is measured, and the review as DATA."""

from dataclasses import replace
from itertools import islice

import crowsetta
import numpy as np
import pytest
import torch

from tests.helpers import quick
from tests.surveys import MODEL, make_card, record, table
from uaf import InputError
from uaf.data import read_data
from uaf.data.audit import audit
from uaf.evaluate import evaluate
from uaf.nn.exemplars import BLOCKS
from uaf.survey import Review, export_review, survey
from uaf.survey.scores import Share, score_labels
from uaf.survey.variety import CallSelector
from uaf.train import train


@pytest.fixture
def farm(tmp_path):
    survey(make_card(tmp_path / "farm" / "card"), MODEL, tmp_path / "farm" / "out")
    return tmp_path / "farm"


@pytest.fixture
def review(farm):
    return Review(farm / "out")


def rows(folder):
    data = read_data(folder)
    assert not data.problems
    return sorted((row.audio.path.name, row.audio.start, row.label, row.group) for row in data.rows)


def test_the_orders(review):
    events, site = review.calls(99), {file.id: file.site for file in review.survey.files}
    assert len(set(events)) == 8 and {*events} == {*review.calls(99, "random")}
    assert len({site[each.recording] for each in events[:4]}) == len({each.label for each in events[:2]}) == 2
    surest = [each.confidence for each in review.calls(99, "surest", "hungry")]
    assert surest == sorted((each.confidence for each in events if each.label == "hungry"), reverse=True)
    for event in (events[0], events[1], events[0]):
        review.skip(event)
    assert review.calls(99) == events[2:] and review.calls(99, "skipped") == [events[1], events[0]]


def test_answers_draw_the_selection_to_where_labels_meet():
    places = torch.linspace(0, 1, 200)[:, None]
    selector = CallSelector(
        places.expand(-1, sum(each.size for each in BLOCKS)), np.ones(200), np.full(200, "pen")
    )
    blind = np.array(list(islice(selector.next_rows([], {}), 16)))
    for border in (50, 150):
        labels = {}
        for _ in blind:
            row = next(selector.next_rows([*labels], labels))
            labels[row] = "low" if row < border else "high"
        near, by_chance = ((abs(rows - border) < 35).sum() for rows in (np.array([*labels]), blind))
        assert len(labels) == len(blind) and near > by_chance


def test_a_short_recording_without_an_event_is_offered_and_can_be_taught(tmp_path):
    card = make_card(tmp_path / "card")
    for name, seconds in (("a", 1), ("b", 1), ("long", 2)):
        record(card / "north" / f"{name}.wav", [None] * seconds, seed=len(name))
    record(card / "south" / "b.wav", [None])
    survey(card, MODEL, tmp_path / "out")
    review = Review(tmp_path / "out")
    call, noise, doubtful = misses = [each for each in review.calls(99) if each.label is None]
    assert len(review.calls(99)) == 11 and all(each.label for each in review.calls(99, "random"))
    with pytest.raises(InputError, match="give its label"):
        review.answer(call)
    review.answer(call, "cough")
    review.not_a_call(noise)
    review.skip(doubtful)
    again = Review(tmp_path / "out")
    assert not {*misses} & {*again.calls(99)} and again.calls(99, "skipped") == [doubtful]
    assert [row[1:3] for row in rows(tmp_path / "out")] == [(0, "cough")]
    assert not any(each.ok.count for each in score_labels(again.survey, again.log.standing()).values())
    assert again.write_report().exists()


def test_only_a_persons_labels_are_data(farm, review):
    with pytest.raises(InputError, match="has been reviewed"):
        read_data(farm / "out")
    events = review.calls(99, "surest", "hungry")
    review.answer(events[0])
    review.answer(events[1], " CONTENT ")
    review.answer(events[2], "cough")
    review.not_a_call(events[3])
    review.skip(review.calls(1)[0])
    review.answer(review.calls(1)[0], "slip")
    Review(farm / "out").undo()
    for label in ("", "cough?", "Not a call", "a\0"):
        with pytest.raises(InputError):
            review.answer(events[0], label)
    assert sorted(row[2] for row in rows(farm / "out")) == ["content", "cough", "hungry"]
    assert sum(answer.kind == "not_a_call" for answer in review.log.standing().values()) == 1
    review.write_report()
    said = sorted(row["review"] + row["reviewed as"] for row in table(farm / "out" / "events.csv"))
    assert said == ["", "", "", "callcontent", "callcough", "callhungry", "not_a_call", "skipped"]


@pytest.mark.parametrize(("cut", "kept"), [(1, 2), (9, 1)])
def test_a_kill_in_a_write_loses_no_other_answer(farm, review, cut, kept):
    for event in review.calls(2):
        review.answer(event)
    review.log.path.write_bytes(review.log.path.read_bytes()[:-cut])
    again = Review(farm / "out")
    again.answer(again.calls(1)[0])
    assert len(rows(farm / "out")) == kept + 1


def test_answers_follow_recordings_that_move_and_grow(farm, review):
    for event in review.calls(99):
        review.answer(event)
    before = rows(farm / "out")
    farm = farm.rename(farm.with_name("moved"))
    assert rows(farm / "out") == before
    (farm / "card").rename(farm / "archive")
    assert "was not found" in read_data(farm / "out").problems[0]
    record(farm / "archive/south/20240501_060000.wav", ["hungry", "content", "content", "hungry"], 3)
    survey(farm / "archive", MODEL, farm / "out")
    assert rows(farm / "out") == before and len(Review(farm / "out").calls(99)) == 1


def test_another_recording_under_the_same_name_gets_no_answers(farm, review):
    path = record(farm / "card/west/a.wav", ["hungry", "hungry", "hungry"], 5)
    path.write_bytes(path.read_bytes()[:100_000])
    survey(farm / "card", MODEL, farm / "out")
    review = Review(farm / "out")
    for event in review.calls(99):
        review.answer(event)
    record(path, ["content", "content", "content"], 6)
    assert "now holds another recording" in read_data(farm / "out").problems[0]
    survey(farm / "card", MODEL, farm / "out")
    data = read_data(farm / "out")
    assert len(data.rows) == 8 and len(data.problems) == 2


def test_precision_and_recall(review):
    def scores(label):
        each = score_labels(review.survey, review.log.standing())[label]
        return Share(each.ok.hits + each.unsure.hits, each.ok.count + each.unsure.count), each.recall

    while (minute := review.next_minute()) and len(events := review.events_in(minute)) != 2:
        review.finish(minute)
    for _ in range(3):
        review.undo()
    review.answer(events[0], "hungry")  # it was given as content
    review.mark_missed(minute, 2.5, 3, "hungry")
    with pytest.raises(InputError, match="already has a box"):
        review.mark_missed(minute, events[1].start, events[1].end, "hungry")
    assert scores("hungry") == (Share(), Share())
    review.finish(minute)
    assert scores("hungry") == (Share(1, 1), Share(1, 3)) and scores("content") == (Share(0, 1), Share())
    assert "<b>33%</b> (1 of 3)" in review.write_report().read_text()
    assert Share(8, 10).interval == pytest.approx((0.4902, 0.9433), abs=1e-4)


def test_the_random_sample_is_the_start_of_the_random_order_however_it_was_reached(review):
    for file in review.survey.files:
        file.events["status"] = ["ok"] * len(file.events["status"])
    first, second, _, last = (replace(each, status="ok") for each in review.calls(99, "random", "hungry"))
    review.not_a_call(first)
    review.not_a_call(last)
    review.answer(second, at_random=True)
    scores = score_labels(review.survey, review.log.standing())["hungry"]
    assert (scores.ok, scores.at_random) == (Share(1, 3), Share(1, 2))


def test_a_review_trains_is_scored_and_is_exported(farm, review):
    for event in review.calls(99):
        review.answer(event)
    assert {row[3] for row in rows(farm / "out")} == {"north", "south"}
    train(farm / "out", farm / "model", quick("default").changed({"gate": False}))
    assert evaluate(farm / "out", [MODEL], farm / "scores")["results"][0]["cases"] == 8
    assert export_review(farm / "out", farm / "export") == 8
    raven = farm / "export" / "reviewed.selections.txt"
    assert len(crowsetta.formats.bbox.Raven.from_file(raven).to_bbox()) == 8
    assert [row[:3] for row in rows(raven)] == [row[:3] for row in rows(farm / "out")]
    clips, calls = (audit(read_data(farm / name)).rows for name in ("export", "out"))
    assert {(row.label, row.fingerprints) for row in clips} == {
        (row.label, row.fingerprints) for row in calls
    }
    with pytest.raises(InputError, match="not an empty folder"):
        export_review(farm / "out", farm / "export")
