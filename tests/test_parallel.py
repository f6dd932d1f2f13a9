"""Batches across files, and work on several cores, change no answer."""

import threading
import time

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import uaf
from tests.helpers import write_wav
from uaf.parallel import in_batches, in_parallel
from uaf.predict.detect import detect_calls, detect_in_clips
from uaf.predict.sweep import NoiseSweep
from uaf.signal import voices
from uaf.signal.synthetic import coloured_noise


def assert_same(found, expected):
    assert (found.status, found.label, found.duration) == (expected.status, expected.label, expected.duration)
    assert (found.probabilities or {}) == pytest.approx(expected.probabilities or {}, abs=1e-4)
    assert [(each["start"], each["end"], each["label"]) for each in found.events] == [
        (each["start"], each["end"], each["label"]) for each in expected.events
    ]


def test_results_keep_their_order_and_few_items_are_read_ahead(two_threads):
    read = []

    def work(item):
        time.sleep(0.01 * (item % 3 == 0))
        return item, torch.get_num_threads()

    for count, found in enumerate(in_parallel(work, (read.append(each) or each for each in range(12)))):
        assert found == (count, 1) and len(read) <= count + 3
    later = threading.Thread(target=lambda: read.append(torch.get_num_threads()))
    later.start()
    later.join()
    assert count == 11 and read[-1] == torch.get_num_threads() == 2, "other threads keep all the cores"
    with pytest.raises(ZeroDivisionError):
        list(in_parallel(lambda item: 1 / item, [1, 0, 1]))


@given(count=st.integers(0, 60), size=st.integers(1, 14))
def test_batches_hold_every_item_once_and_in_order(count, size):
    batches = list(in_batches(list, iter(range(count)), size))
    assert [item for batch in batches for item in batch] == list(range(count))
    assert all(0 < len(batch) <= size for batch in batches) and len(batches) <= count // size + 2


def test_a_waiting_call_does_not_hold_its_stretch_in_memory(pig_model, pig_sound):
    calls = list(detect_calls([pig_sound], pig_model.encoder.detector, voices.RATE))
    assert calls and all(call.samples.base is None for call in calls)


def test_two_cores_give_the_answers_of_one(pig_model, pig_sound, pig_file, tmp_path, request):
    long = write_wav(tmp_path / "long.wav", np.tile(pig_sound[::2], 32), voices.RATE // 2)

    def results():
        steps = NoiseSweep(pig_model, pig_file, stretch=(1, 3)).sweep()
        return [pig_model.predict(long), *(result for _, result in steps)]

    alone = results()
    request.getfixturevalue("two_threads")
    assert alone[0].duration > 160
    for found, expected in zip(results(), alone, strict=True):
        assert_same(found, expected)


@given(st.lists(st.tuples(st.integers(0, 60_000), st.integers(0, 6_400)), min_size=1, max_size=8))
def test_clips_heard_together_have_the_calls_that_they_have_alone(pig_model, pig_sound, cuts):
    clips, detector = (
        [pig_sound[::2][first:][:length] + 0.01 for first, length in cuts],
        pig_model.encoder.detector,
    )
    for clip, together in zip(clips, detect_in_clips(clips, detector, 16_000), strict=True):
        for one, other in zip(together, detect_calls([clip], detector, 16_000), strict=True):
            assert (one.start, len(one.samples)) == (other.start, len(other.samples))
            assert one.score == pytest.approx(other.score, abs=1e-3)


def test_more_files_than_wait_at_once(pig_model, pig_sound, tmp_path, monkeypatch, two_threads):
    monkeypatch.setattr("uaf.predict.grouping._GROUP_SAMPLES", 30_000)
    monkeypatch.setattr("uaf.predict.grouping._SHORT_SAMPLES", 20_000)
    lengths = [9_000, 1, 60_000, *range(15_000, 40_000, 4_000)]
    files = [write_wav(tmp_path / f"{length}.wav", pig_sound[8_000:][:length]) for length in lengths]
    for file, found in zip(files, pig_model.predict_many(files), strict=True):
        assert found.file == str(file)
        assert_same(found, pig_model.predict(file))


@pytest.mark.parametrize("name", ["cat-context", "pig-context"])
def test_hiss_of_any_colour_and_length_is_no_call(name):
    model, rng = uaf.load(name), np.random.default_rng(2)
    for seconds, slope in zip(rng.uniform(0.1, 2.5, 45), [0, 1, 2] * 15, strict=True):
        hiss = 0.1 * coloured_noise(rng, round(seconds * model.config.sound.sample_rate), slope)
        assert model.predict_samples(hiss.astype(np.float32)).status == "no_call", (seconds, slope)
