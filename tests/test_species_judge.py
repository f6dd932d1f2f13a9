"""The judge of species models, on log-odds that the tests choose."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from uaf.checkpoint.config import Config
from uaf.nn.fusion import ANOTHER, ANY_CALL, OTHER_SOUND, StreamOutput
from uaf.predict.evidence import EncodedPhoto, EncodedSound, Evidence, Screening
from uaf.predict.species import SpeciesJudge, screen_windows

LABELS = ("robin", "wren", "crow", "tit")
ROBIN, WREN, CROW, TIT = range(4)


def judge(labels=LABELS):
    streams = {
        "spectrogram": {"features": {"kind": "mel"}},
        "photo": {"features": {"kind": "photo", "model": "a/b"}},
    }
    trust = {"ok_from": dict.fromkeys(["audio", "photo", "audio+photo"], 0.7)}
    return SpeciesJudge(
        Config(
            labels=labels,
            sound={},
            network={"streams": streams, "fusion": "decision"},
            trust=trust | {"species": {"known_from": {"audio": -1}}},
            about={"kind": "a bird"},
        )
    )


def output(rows, labels=4):
    logits = torch.full((len(rows), labels + 3), -6.0)
    for line, row in zip(logits, rows, strict=True):
        for column, value in row.items():
            line[column] = value
    return StreamOutput(logits[:, :0], logits[:, :0], logits)


def sound(*rows, labels=4):
    """Windows of 2 s, one every second. A window with any species is a call."""
    heard = output([{ANY_CALL: 6 if row.keys() - {OTHER_SOUND} else -6} | row for row in rows], labels)
    spans = np.arange(len(rows))[:, None] + np.array([0.0, 2])
    screened = screen_windows(heard.logits)
    return [EncodedSound(Screening(spans, spans, np.zeros(len(rows)), *screened), {"spectrogram": heard})]


def photo(row):
    return EncodedPhoto({"photo": output([row])}, 1)


def test_two_species_sing_at_once():
    result = judge().decide(
        Evidence(sound({}, {ROBIN: 5}, {ROBIN: 5, WREN: 4}, {WREN: 4}, {}, {}, {ROBIN: 3}))
    )
    times = {each["label"]: (each["first"], each["last"], each["events"]) for each in result.present}
    assert times == {"robin": (1.5, 8, 2), "wren": (2.5, 4.5, 1)}
    assert sum(result.probabilities.values()) == pytest.approx(1)


def test_a_stray_faint_window_in_a_long_recording_names_no_species():
    faint, clear = {ROBIN: -2}, {ROBIN: 5}
    short, stray, sung = (
        judge().decide(Evidence(sound(*rows))) for rows in ([faint], [faint, *[{}] * 30], [clear, *[{}] * 30])
    )
    assert (short.label, stray.status, stray.label, sung.label) == ("robin", "out_of_scope", None, "robin")


def test_another_bird_another_sound_and_no_sound_are_told_apart():
    bird, noise, nothing = (
        judge().decide(Evidence(sound(row, row))) for row in ({ANOTHER: 4, ROBIN: -0.5}, {OTHER_SOUND: 4}, {})
    )
    assert (bird.status, bird.notes, bird.events) == (
        "out_of_scope",
        ["It is a bird, but not one of these 4."],
        [],
    )
    assert (noise.status, noise.notes, noise.another) == ("out_of_scope", [], False) and noise.probabilities
    assert nothing.status == "no_call"


def test_a_known_bird_is_still_named_beside_a_louder_unknown_one():
    result = judge().decide(Evidence(sound(*[{ANOTHER: 8}] * 20, {WREN: 5}, {WREN: 5})))
    assert [each["label"] for each in result.present] == ["wren"]


def test_an_unsure_song_still_disagrees_with_a_photo_that_it_rules_out():
    song = {ROBIN: 1, WREN: 1}
    result = judge().decide(Evidence(sound(song), photo({CROW: 6})))
    assert result.inputs["audio"].status == "unsure" and result.disagree and result.status == "unsure"
    assert result.confidence < 0.52 and "photo says crow" in result.notes[-1]
    assert result.events == judge().decide(Evidence(sound(song))).events
    agreed = judge().decide(Evidence(sound(song), photo({WREN: 6})))
    assert (agreed.status, agreed.label, agreed.notes) == ("ok", "wren", [])


def test_a_photo_of_another_bird_leaves_the_answer_to_the_sound():
    result = judge().decide(Evidence(sound({TIT: 5}), photo({ANOTHER: 5, ROBIN: 1})))
    assert (result.label, result.weights["photo"]) == (
        "tit",
        0,
    ) and "not one that this model knows" in result.notes[0]


@given(st.floats(-5, 6), st.floats(-5, 6))
def test_the_surer_input_weighs_more(by_ear, by_eye):
    result = judge().decide(Evidence(sound({ROBIN: by_ear}), photo({ROBIN: by_eye})))
    lead = result.inputs["audio"].confidence - result.inputs["photo"].confidence
    assert lead * (result.weights["spectrogram"] - result.weights["photo"]) >= 0
    assert sum(result.weights.values()) == pytest.approx(1) == sum(result.chunks[0]["weights"].values())


@given(
    st.lists(st.dictionaries(st.integers(0, 3), st.floats(-4, 6)), min_size=1, max_size=30), st.integers(1, 9)
)
def test_batches_leave_no_mark_and_one_label_never_overlaps_itself(rows, size):
    (whole,) = sound(*rows)
    result = judge().decide(Evidence([whole[first : first + size] for first in range(0, len(rows), size)]))
    direct = judge().decide(Evidence([whole]))
    assert result.events == direct.events and result.distribution == pytest.approx(
        direct.distribution, abs=1e-5
    )
    for label in LABELS:
        times = [
            event[edge] for event in result.events if event["label"] == label for edge in ("start", "end")
        ]
        assert times == sorted(times)


def test_a_place_is_a_prior_whose_effect_is_said():
    prior = output([{ROBIN: -6, WREN: 0}])
    result = judge().decide(Evidence(sound({ROBIN: 4, WREN: 2}), None, {"location": prior}))
    assert (result.label, result.without_place.label) == ("wren", "robin")
    assert result.notes == ["The place put wren ahead of robin; took away robin."]


def test_the_record_of_many_labels_has_the_likeliest_twenty():
    labels = tuple(f"bird {number}" for number in range(300))
    record = judge(labels).decide(Evidence(sound({250: 9}, labels=300))).to_dict()
    assert (
        len(record["probabilities"]) == 20
        and record["label"] == next(iter(record["probabilities"])) == "bird 250"
    )
