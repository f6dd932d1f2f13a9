"""Scenes, the detector's calls, and how they are scored."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import uaf
from tests.helpers import DATA, bleat, needs_data, write_wav
from uaf.checkpoint.untrusted import check_bounds
from uaf.evaluate.detection import Detections, KnownCall, match
from uaf.evaluate.scenes import apart, play_scenes
from uaf.nn.detector import Detector, DetectorSpec
from uaf.predict.detect import call_spans
from uaf.signal import acoustics, backgrounds, voices
from uaf.signal.decode import Clip, Recording
from uaf.signal.scenes import SceneGenerator, SceneSpec
from uaf.train.recipe import read_recipe

RATE, HOP = 16_000, 320
seeds = st.integers(0, 10_000)


def fan(rng, length):
    return backgrounds.fan(rng, length, RATE), False


def goat(rng):
    return bleat("hungry", rng), 0


def event(start, end, label="a", status="ok"):
    return {"start": start, "end": end, "label": label, "confidence": 0.9, "status": status}


@settings(max_examples=8)
@given(seeds, st.floats(-5, 20))
def test_a_scene_has_its_calls_where_it_says_and_at_its_snr(seed, snr_db):
    spec = SceneSpec(seconds=6, background=1, background_snr_db=(snr_db, snr_db))

    def steady(rng, length):
        return rng.standard_normal(length), False

    (sound,), (marks,) = SceneGenerator(spec, RATE, goat, steady)(1, np.random.default_rng(seed))
    inside = np.zeros(len(sound), bool)
    for mark in marks:
        inside[mark.start : mark.end] = True
    noise = sound[~inside].var().item()
    assert 10 * np.log10(sound[inside].var().item() / noise - 1) == pytest.approx(snr_db, abs=0.6)


@settings(max_examples=5)
@given(seeds)
def test_the_default_scenes_repeat_and_stay_finite(seed):
    def background(rng, length):
        return backgrounds.background(rng, length, RATE), False

    generator = SceneGenerator(read_recipe("default").detector.scenes, RATE, goat, background)
    first, again = (generator(6, np.random.default_rng(seed)) for _ in range(2))
    assert first.sound.isfinite().all() and first.sound.equal(again.sound) and first.marks == again.marks
    assert all(0 <= mark.start < mark.end <= first.sound.shape[1] for some in first.marks for mark in some)


def test_a_telephone_passes_only_its_band():
    rng = np.random.default_rng(0)
    sound = acoustics.record(acoustics.white((8, RATE), rng), acoustics.AcousticsSpec(telephone=1), RATE, rng)
    level = 10 * torch.fft.rfft(sound * torch.hann_window(RATE)).abs().square().mean(dim=0).log10()
    assert level[:60].mean() + 20 < level[800:2500].mean() > level[4200:].mean() + 50


def test_the_detector_hears_the_same_at_any_gain_and_in_any_silence():
    torch.manual_seed(0)
    detector, call = (
        Detector(DetectorSpec(), RATE).eval(),
        torch.tensor(bleat("hungry", np.random.default_rng(0))),
    )
    plain = detector(call[None])
    assert torch.allclose(detector(0.001 * call[None]), plain, atol=1e-2)
    padded = detector(torch.nn.functional.pad(call, (100 * HOP, 90 * HOP))[None])
    assert torch.allclose(padded[:, 100 : 100 + plain.shape[1]], plain, atol=0.05)


@given(seeds)
def test_calls_are_ordered_apart_and_cover_every_sure_frame(seed):
    rng = np.random.default_rng(seed)
    frames = rng.normal(-1, 2, (40, 4)).repeat(rng.integers(1, 9, 40), axis=0).astype(np.float32)
    spans = call_spans(frames, rng.standard_normal(len(frames) * HOP).astype(np.float32), HOP)
    edges = [edge for span in spans for edge in span[:2]]
    assert edges == sorted(edges) and all(np.isfinite(span.score) for span in spans)
    for middle in (np.flatnonzero(frames[:, 0] > 0) + 0.5) * HOP:
        assert sum(span.start < middle < span.end for span in spans) == 1


def test_what_counts_as_found():
    calls = [KnownCall(1, 2, "a"), KnownCall(2.1, 2.5, "a"), KnownCall(5, 5.3, "a"), KnownCall(9, 9.5, "b")]
    events = [event(1, 1.3), event(1.4, 2.2), event(4, 5.6), event(9, 9.4, status="unsure"), event(20, 21)]
    assert match(events, calls) == {0: 1, 3: 3}  # the long event finds nothing, and none finds two calls
    totals = Detections()
    totals.add("night.wav", 1800, events, calls)
    assert totals.scores() == {
        "calls": 4,
        "hours": 0.5,
        "found": 0.5,
        "found_and_right": 0.25,
        "right_of_found": 0.5,
        "real_events": 0.4,
        "false_per_hour": 6,
        "ok_share": 0.8,
        "ok_accuracy": 0.25,
    }
    assert {(each["file"], each["start"]) for each in totals.mistakes()} >= {
        ("night.wav", 20),
        ("night.wav", 5),
    }


def test_calls_in_fan_noise_are_found_and_the_fan_alone_is_no_call(pig_model, pig_sound, tmp_path):
    noise = 0.3 * pig_sound.std() * backgrounds.fan(np.random.default_rng(0), 60 * voices.RATE, voices.RATE)
    assert pig_model.predict(write_wav(tmp_path / "fan.wav", noise)).status == "no_call"
    noise[30 * voices.RATE :][: len(pig_sound)] += pig_sound
    result = pig_model.predict(write_wav(tmp_path / "barn.wav", noise))
    assert 7 <= len(result.events) <= 9 and all(30 < each["start"] < 37 for each in result.events)
    assert {each["label"] for each in result.present} == {
        each["label"] for each in result.events if each["status"] == "ok"
    }


def test_a_call_is_judged_the_same_whatever_else_the_file_holds(pig_model, pig_sound, tmp_path):
    time = np.arange(200 * voices.RATE) / voices.RATE
    ringing = 0.2 * np.sin(2 * np.pi * 1209 * time) * (time % 0.6 < 0.3)
    alone = np.pad(pig_sound, 5 * voices.RATE)
    short, long = (
        pig_model.predict(write_wav(tmp_path / "a.wav", sound)).events
        for sound in (alone, np.concatenate([alone, ringing]))
    )
    assert short and long == [pytest.approx(each, abs=0.01) for each in short]


def test_chunks_do_not_depend_on_where_blocks_are_cut(pig_model):
    rng, call = np.random.default_rng(0), voices.pig()[::2]
    sound = np.tile(call, 60) + (0.003 * rng.standard_normal(60 * len(call))).astype(np.float32)
    blocks = np.split(sound, np.sort(rng.integers(len(sound), size=40)))
    whole, pieces = (
        [(c.start, c.call) for c in pig_model.encoder.chunks(each)] for each in ([sound], blocks)
    )
    assert len(whole) > 400 and whole == pieces


def test_one_meow_is_one_event(tmp_path):
    result = uaf.load("cat-context").predict(write_wav(tmp_path / "a.wav", voices.cat()))
    assert len(result.events) == 3


def test_a_drowned_call_is_less_sure_and_never_ok(pig_file):
    model = uaf.load("pig-valence")
    clean, drowned = model.predict(pig_file), model.predict(pig_file, noise=uaf.Noise(-15))
    assert {each["status"] for each in drowned.events} == {drowned.status} == {"unsure"}
    assert max(each["confidence"] for each in drowned.events) < np.mean(
        [each["confidence"] for each in clean.events]
    )


@needs_data
def test_real_screams_in_a_fan_are_one_event_each(pig_model):
    rows = [line.split(",") for line in (DATA / "pigs" / "manifest.csv").read_text().splitlines()]
    rows = [row for row in rows if row[1] == "Castration" and row[-1] == "test"]
    calls, totals = (
        [(Recording(Clip(DATA / "pigs" / row[0])).read(RATE), row[1]) for row in rows],
        Detections(),
    )
    for result, known in play_scenes(pig_model, calls, apart(10), fan):
        totals.add("", 20, result.events, known)
    assert totals.scores()["found"] >= 0.9 and totals.scores()["real_events"] >= 0.85


def test_scenes_and_the_detector_leave_no_tensor_behind_on_a_second_device():
    device, spec = "cuda" if torch.cuda.is_available() else "meta", read_recipe("default").detector.scenes
    sound, _ = SceneGenerator(spec, RATE, goat, fan)(32, np.random.default_rng(0), device)
    assert Detector(DetectorSpec(), RATE).to(device)(sound).device.type == device


def test_a_strangers_detector_is_bounded(pig_model):
    check_bounds(pig_model.config, "ours", [])
    huge = DetectorSpec(hop_ms=5, bands=128, layers=((256, 1),), width=4)
    with pytest.raises(uaf.ModelError, match="too large"):
        check_bounds(pig_model.config.model_copy(update={"detector": huge}), "theirs", [])
