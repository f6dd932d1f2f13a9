"""Properties of call finding, chunking, noise, voting and splitting."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import bleat
from uaf import InputError, Noise
from uaf.data.rows import Row
from uaf.data.splits import development_rows, group_folds
from uaf.evaluate.calibration import fit_temperature, ok_threshold
from uaf.predict.events import Events
from uaf.predict.votes import Votes, temper, vote, vote_by_run
from uaf.signal.calls import Call, SoundSpec, find_calls
from uaf.signal.chunks import Chunk, chunks_of, cut_chunks
from uaf.signal.overview import Overview

SPEC, GRID = SoundSpec(), SoundSpec(anchor="grid")
seeds = st.integers(0, 10_000)


def barn(rng, seconds):
    sound = (1e-3 * rng.standard_normal(seconds * 16_000)).astype(np.float32)
    for start in rng.integers(len(sound) - 16_000, size=seconds // 2):
        call = bleat("hungry", rng)
        sound[start : start + len(call)] += call
    return sound


@settings(max_examples=5)
@given(seeds, st.sampled_from([SPEC, GRID]))
def test_chunks_do_not_depend_on_where_blocks_are_cut(seed, spec):
    rng = np.random.default_rng(seed)
    sound = barn(rng, 400)
    blocks = np.split(sound, np.sort(rng.integers(len(sound), size=40)))
    whole, pieces = (
        [(c.start, len(c.samples)) for c in cut_chunks(each, spec)] for each in ([sound], blocks)
    )
    assert len(whole) > 100 and whole == pieces


@given(seeds, st.integers(0, 40_000), st.integers(0, 40_000), st.sampled_from([1, 0.01, 4]))
def test_silence_and_gain_barely_move_a_call(seed, before, after, gain):
    call = bleat("content", np.random.default_rng(seed))
    (plain,), (padded,) = (
        list(find_calls([each], SPEC)) for each in (call, gain * np.pad(call, (before, after)))
    )
    assert abs(padded.start - before - plain.start) <= 160
    assert abs(len(padded.samples) - len(plain.samples)) <= 320


@given(st.integers(1, 60_000))
def test_chunks_cover_every_sample(length):
    samples = np.ones(length, np.float32)
    for chunks in (chunks_of(Call(0, samples), SPEC), cut_chunks([samples], GRID)):
        covered = np.zeros(length, bool)
        for chunk in chunks:
            assert len(chunk.samples) == min(length, 6400)
            covered[chunk.start : chunk.start + 6400] = True
        assert covered.all()


@given(seeds, st.floats(-15, 20))
def test_noise_has_its_snr_and_keeps_to_its_stretch(seed, snr_db):
    chunk = Chunk(16_000, bleat("hungry", np.random.default_rng(seed))[:4000], (0, 0))
    added = Noise(snr_db, seed=seed).add_to_chunk(chunk, 16_000) - chunk.samples
    assert 10 * np.log10(chunk.samples.var() / added.var()) == pytest.approx(snr_db, abs=0.5)
    part = Noise(snr_db, start=1.1, end=1.2).add_to_chunk(chunk, 16_000) != chunk.samples
    assert np.flatnonzero(part)[[0, -1]].tolist() == [1600, 3199]


@pytest.mark.parametrize("settings", [{"snr_db": float("nan")}, {"snr_db": 0, "start": 2, "end": 1}])
def test_senseless_noise_is_refused(settings):
    with pytest.raises(InputError):
        Noise(**settings)


@settings(max_examples=200)
@given(seeds, st.integers(1, 8), st.integers(2, 5), st.floats(0.2, 5))
def test_the_majoritys_label_always_has_the_top_probability(seed, chunks, classes, temperature):
    each = np.random.default_rng(seed).dirichlet(np.full(classes, 0.7), chunks)
    ballots, mean = np.bincount(each.argmax(axis=1), minlength=classes), each.mean(axis=0)
    winner = max(range(classes), key=lambda label: (ballots[label], mean[label]))
    shown = temper(vote(each), temperature)
    assert shown.argmax() == winner and shown.sum() == pytest.approx(1)
    if mean.argmax() == winner:
        np.testing.assert_allclose(vote(each), mean)


@given(seeds, st.integers(1, 30))
def test_each_call_votes_as_it_would_alone(seed, count):
    rng = np.random.default_rng(seed)
    each, firsts = rng.dirichlet(np.ones(3), count), np.unique([0, *rng.integers(count, size=5)])
    np.testing.assert_allclose(vote_by_run(each, firsts), [vote(part) for part in np.split(each, firsts[1:])])


@given(seeds, st.integers(1, 40))
def test_events_are_ordered_apart_and_cover_every_vote(seed, count):
    rng = np.random.default_rng(seed)
    spans = rng.choice([0.2, 0.2, 3.0], count).cumsum()[:, None] + [0, 0.4]
    choices, voted = rng.integers(2, size=count), rng.random(count) < 0.8
    voted[rng.integers(count)] = True  # without a vote there is no answer
    events = Events.of_runs(
        Votes("ab", "s", spans, choices, np.ones(count), np.ones((count, 1)), voted), 0
    ).records()
    times = [time for event in events for time in (event["start"], event["end"])]
    assert times == sorted(times)
    for middle, choice in zip(spans[voted].mean(axis=1), choices[voted], strict=True):
        assert [each["label"] for each in events if each["start"] < middle < each["end"]] == ["ab"[choice]]


@given(seeds, st.integers(2, 40), st.integers(2, 6))
def test_splits_keep_groups_whole(seed, groups, folds):
    rng = np.random.default_rng(seed)
    rows = [
        Row(str(n), "abc"[rng.integers(3)], group=str(n % groups)) for n in range(rng.integers(groups, 150))
    ]
    for held in group_folds(rows, folds):
        assert not {rows[n].group for n in held} & {row.group for n, row in enumerate(rows) if n not in held}
    kept = development_rows(rows)
    assert not {row.group for row in kept} & {row.group for row in rows if row not in kept}
    assert {row.label for row in kept} == {row.label for row in rows}


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    honest = rng.dirichlet(np.ones(4), 4000)
    truth = (honest.cumsum(axis=1) < rng.random((4000, 1))).sum(axis=1)
    assert fit_temperature(temper(honest, 0.4), truth) == pytest.approx(2.5, rel=0.1)
    confidence = np.linspace(1, 0.01, 100)
    assert ok_threshold(confidence, confidence > 0.555, 0.9) == pytest.approx(0.51)
    assert ok_threshold(np.full(20, 0.99), np.ones(20, bool), 0.9) == 0.9
    assert ok_threshold(confidence, np.arange(100) % 2 == 0, 0.9) > 1


@settings(max_examples=10)
@given(st.integers(1, 200), st.integers(1, 9))
def test_the_overview_is_bounded_and_keeps_time(seconds, blocks):
    sound = np.zeros(seconds * 8000, np.float32)
    sound[len(sound) // 2 : len(sound) * 6 // 10] = np.random.default_rng(0).standard_normal(len(sound) // 10)
    overview = Overview(8000)
    assert sum(map(len, overview.watch(np.array_split(sound, blocks)))) == len(sound)
    loud = np.flatnonzero(overview.deviation(overview.power) > 0.5) * overview.column_s / seconds
    assert len(overview.power) < 1000 and loud[[0, -1]].tolist() == pytest.approx([0.5, 0.6], abs=0.02)
