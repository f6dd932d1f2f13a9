"""Cut calls from a stream of samples, and find them by their energy.

Energy serves in training clips and in models without a detector. Its thresholds are all relative.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from uaf.signal import Floats
from uaf.spec import Spec

FRAME_S = 0.01
MIN_CALL_S = 0.025
MAX_CALL_S = 30.0  # longer sounds are cut into pieces, which bounds memory
SILENCE_DB = -135.0
_HELD_S = 100
_STEADY_FRAMES = 41  # a stretch this long, whose level hardly moves, is background...
_STEADY_DB = 5.0
_BELOW_PEAK_DB = 10.0  # ...if something nearby is this much louder,
_DRONE_FRAMES = 301  # or if it stays steady for this long.
_NEARBY_FRAMES = 401
_FAINTEST_DB = 45.0  # what lies this far below a nearby sound is its surroundings
_PEAK_FRAMES = 61
_CONTEXT_S = 8.0  # more than the reach of all the filters above together


class SoundSpec(Spec):
    """How recordings are read and cut into chunks."""

    sample_rate: int = Field(default=16_000, ge=4_000, le=384_000)
    chunk_s: float = Field(default=0.4, ge=0.05, le=10)
    overlap: float = Field(default=0.5, ge=0, le=0.9)
    anchor: Literal["calls", "grid"] = "calls"
    gap_s: float = Field(default=0.12, ge=0, le=3)  # sounds closer than this are one call
    range_db: float = Field(default=30, ge=6, le=90)  # a call ends this far below its peak
    margin_db: float = Field(default=5, ge=0, le=40)  # and stands this far above the background
    emphasis: bool = False  # listen for calls with the bass turned down, past wind and traffic

    @property
    def chunk_samples(self) -> int:
        return round(self.chunk_s * self.sample_rate)

    @property
    def hop_samples(self) -> int:
        return round(self.chunk_samples * (1 - self.overlap))


@dataclass(frozen=True)
class Call:
    """A stretch of sound, and the sample at which it starts."""

    start: int
    samples: Floats
    score: float = 0  # the detector's log-odds


class Span(NamedTuple):
    """First and one-past-last sample."""

    start: int
    end: int
    score: float = 0


class Stretch(NamedTuple):
    """A part of a stream. Calls that start past its `horizon` are left to the next."""

    offset: int
    samples: Floats
    horizon: int

    @property
    def is_last(self) -> bool:
        return self.horizon == len(self.samples)


def find_calls(blocks: Iterable[Floats], spec: SoundSpec) -> Iterator[Call]:
    """The calls in order, by their energy."""
    rate = spec.sample_rate
    frame, context, longest = (round(seconds * rate) for seconds in (FRAME_S, _CONTEXT_S, MAX_CALL_S))
    found = ((each, _spans(each.samples, spec)) for each in stretches(blocks, rate, frame, context, longest))
    return calls_in(found, rate, longest)


def stretches(
    blocks: Iterable[Floats], rate: int, frame: int, context: int, longest: int
) -> Iterator[Stretch]:
    """Overlapping parts of a stream, in bounded memory.

    They suit a search in steps of `frame` samples that looks at most `context` samples to each side.
    The first are shorter, so that other cores have work sooner.
    """
    offset, held, first = 0, list[Floats](), 3 * (longest + 2 * context)
    for block in blocks:
        held.append(block)
        if sum(map(len, held)) >= max(min(first + offset, _HELD_S * rate), first):
            samples = np.concatenate(held)
            horizon = len(samples) - longest - context
            yield Stretch(offset, samples, horizon)
            dropped = (horizon - context) // frame * frame
            held, offset = [samples[dropped:]], offset + dropped
    if length := sum(map(len, held)):
        yield Stretch(offset, np.concatenate(held), length)


def calls_in(found: Iterable[tuple[Stretch, list[Span]]], rate: int, longest: int) -> Iterator[Call]:
    """The spans found in each stretch, as calls of at most `longest` samples, each of them once."""
    done = 0
    for (offset, samples, horizon), spans in found:
        for start, end, score in spans:
            for first in range(max(start, done - offset), min(end, horizon), longest):
                last = min(first + longest, end)
                done = offset + last
                if last - first >= MIN_CALL_S * rate:
                    yield Call(offset + first, samples[first:last].copy(), score)  # not to hold the stretch
        done = max(done, offset + horizon)


def _spans(samples: Floats, spec: SoundSpec) -> list[Span]:
    frame = round(FRAME_S * spec.sample_rate)
    if len(samples) < 2:
        return []
    heard = np.diff(samples, prepend=samples[0]) if spec.emphasis else samples
    if spare := -len(heard) % frame:
        heard = np.concatenate([heard, np.full(spare, heard[-1])])
    frames = heard.reshape(-1, frame)
    deviations = frames - np.einsum("ij->i", frames)[:, None] / frame
    power = np.einsum("ij,ij->i", deviations, deviations) / frame
    level, smoothed = _decibels(power), _smoothed(power)
    threshold = np.maximum(_running(np.maximum, level, _PEAK_FRAMES) - spec.range_db, SILENCE_DB)
    threshold = np.maximum(threshold, _running(np.maximum, level, _NEARBY_FRAMES) - _FAINTEST_DB)
    threshold = np.maximum(threshold, _background(smoothed) + spec.margin_db)
    active = np.flatnonzero((level > threshold) & (smoothed > threshold))
    if not len(active):
        return []
    breaks = np.flatnonzero(np.diff(active) > spec.gap_s / FRAME_S + 1)
    spans = []
    for first, last in zip([active[0], *active[breaks + 1]], [*active[breaks], active[-1]], strict=True):
        # Edges to the sample, so that the frame grid leaves no mark on the chunks.
        rises = np.abs(frames[first] - frames[first, 0]) > 10 ** (threshold[first] / 20)
        falls = np.abs(frames[last] - frames[last, -1]) > 10 ** (threshold[last] / 20)
        end = (last + 1) * frame - falls[::-1].argmax()
        spans.append(Span(int(first * frame + rises.argmax()), int(min(end, len(samples)))))
    return spans


def _background(level: Floats) -> Floats:
    """The level of the nearest steady background, or minus infinity where there is none.

    A tightly cut call has no background, and digital silence is not one: so padding changes nothing.
    """

    def steady(width: int) -> Floats:
        top = _running(np.maximum, level, width)
        bottom = _running(np.minimum, level, width)
        return np.where((top - bottom < _STEADY_DB) & (bottom > SILENCE_DB), top, np.inf)

    quiet = steady(_STEADY_FRAMES)
    quiet[quiet > _running(np.maximum, level, _NEARBY_FRAMES) - _BELOW_PEAK_DB] = np.inf
    floor = _running(np.minimum, np.minimum(quiet, steady(_DRONE_FRAMES)), _NEARBY_FRAMES, np.inf)
    return np.where(np.isfinite(floor), floor, -np.inf)


def _decibels(power: Floats) -> Floats:
    return 10 * np.log10(power + 1e-20)


def _smoothed(power: Floats) -> Floats:
    return _decibels(np.convolve(power, np.full(5, 0.2, np.float32))[2:-2])


def _running(pick: np.ufunc, values: Floats, width: int, outside: float = -200.0) -> Floats:
    """A centred running minimum or maximum, by doubling. SciPy's would add a third to start-up."""
    edge = np.full(width // 2, outside, np.float32)
    result, covered = np.concatenate([edge, values, edge]), 1
    while covered < width:
        step = min(covered, width - covered)
        result, covered = pick(result[:-step], result[step:]), covered + step
    return result
