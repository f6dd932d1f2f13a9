"""Labelled calls put into generated scenes, and what a model finds there."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.random import Generator

from uaf.data.rows import Row
from uaf.evaluate.detection import Detections, KnownCall
from uaf.predict.model import Model
from uaf.predict.result import Result
from uaf.signal import Floats, backgrounds
from uaf.signal.calls import SoundSpec, find_calls
from uaf.signal.decode import Recording
from uaf.signal.scenes import Samples, SceneGenerator, SceneSpec

LEVELS_DB = (10, 5, 0)
_MOST_CALLS, _LONGEST_S = 300, 5
Background = Callable[[Generator, int], tuple[Samples, bool]]
LabelledCall = tuple[Floats, str]


def labelled_calls(rows: Sequence[Row], sound: SoundSpec, most: int) -> list[LabelledCall]:
    """The call with the most energy in each of some rows, in a fixed random order."""
    calls: list[LabelledCall] = []
    for index in np.random.default_rng(0).permutation(len(rows)):
        if (clip := rows[index].audio) and len(calls) < most:
            found = (call.samples for call in find_calls(Recording(clip).blocks(sound.sample_rate), sound))
            samples = max(found, key=lambda each: each.var() * len(each), default=None)
            if samples is not None:
                calls.append(
                    ((samples - samples.mean())[: _LONGEST_S * sound.sample_rate], rows[index].label)
                )
    return calls


def apart(snr_db: float) -> SceneSpec:
    """Calls about two seconds apart at one SNR. Half of the scenes are reverberant."""
    return SceneSpec(
        seconds=20, gaps_s=((1.5, 2.5),), background=1, background_snr_db=(snr_db, snr_db), room=0.5
    )


def play_scenes(
    model: Model, calls: Sequence[LabelledCall], spec: SceneSpec, background: Background, seed: int = 0
) -> Iterator[tuple[Result, list[KnownCall]]]:
    """Scenes until each call has had its turn: the model's result for each, and the calls that it holds."""
    rate, rng, turns, last = model.config.sound.sample_rate, np.random.default_rng(seed), count(), 0

    def call(_: Generator) -> tuple[Floats, int]:
        return calls[(turn := next(turns)) % len(calls)][0], turn

    generator = SceneGenerator(spec, rate, call, background)
    while last < len(calls):
        sound, (marks,) = generator(1, rng)
        known = [
            KnownCall(start / rate, end / rate, calls[turn % len(calls)][1])
            for start, end, turn, _ in marks
            if turn >= 0
        ]
        last = max(last, *(mark.source + 1 for mark in marks), 0)
        yield model.predict_samples(sound[0].numpy()), known


def in_scenes(model: Model, rows: Sequence[Row]) -> list[dict[str, Any]]:
    """The detection scores at each SNR, over generated backgrounds."""
    sound, points = model.config.sound, []
    calls = labelled_calls(rows, sound, _MOST_CALLS)

    def background(rng: Generator, length: int) -> tuple[Floats, bool]:
        return backgrounds.background(rng, length, sound.sample_rate), False

    for snr_db in LEVELS_DB * bool(calls):
        totals, spec = Detections(), apart(snr_db)
        for result, known in play_scenes(model, calls, spec, background):
            totals.add("", spec.seconds, result.events, known)
        points.append({"snr_db": snr_db} | totals.scores())
    return points
