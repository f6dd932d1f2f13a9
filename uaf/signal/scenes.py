"""The scene generator: calls among other sounds, over a background, in a room, through a recorder."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor

from uaf.signal import Floats
from uaf.signal.acoustics import (
    AcousticsSpec,
    Bounds,
    Share,
    change_speed,
    chosen,
    equalise,
    random_gains,
    record,
    reverberate,
)

OTHER_SOUND, RECORDED_BACKGROUND = -1, -2  # the sources of marks that are not calls
Samples = NDArray[np.floating]
_FADE_S, _CROSSFADE_S = 0.006, 0.2
_FASTEST_OTHER = 1.7


class SceneSpec(AcousticsSpec):
    """The SNR is a call's RMS, before the room, against that of the whole background."""

    seconds: float = Field(default=4, ge=1, le=3_600)
    gaps_s: tuple[Bounds, ...] = Field(default=((1, 3),), min_length=1)  # each scene takes one of these
    call_shares: tuple[Share, ...] = Field(default=(1,), min_length=1)  # likewise; the rest are other sounds
    level_db: float = Field(default=0, ge=0, le=30)  # the deviation between one scene's sounds
    empty: Share = 0  # background alone
    cut_out: Share = 0  # silent between its sounds, as clips that someone has cut out are
    vary_others: Share = 0  # other sounds and backgrounds get a very different speed and colour


class Mark(NamedTuple):
    """A sound in a scene, in samples. `source` is the number that its call came with, or negative."""

    start: int
    end: int
    source: int
    snr_db: float = np.inf


class Scenes(NamedTuple):
    sound: Tensor
    marks: list[list[Mark]]


@dataclass(frozen=True)
class SceneGenerator:
    """Each source draws one sound. A background also says whether it is a recording, not generated."""

    spec: SceneSpec
    rate: int
    call: Callable[[Generator], tuple[Samples, int]]
    background: Callable[[Generator, int], tuple[Samples, bool]]
    other: Callable[[Generator], Samples] | None = None

    def __call__(self, count: int, rng: Generator, device: str | torch.device = "cpu") -> Scenes:
        spec, size = self.spec, round(self.spec.seconds * self.rate)
        tracks, marks = np.zeros((2, count, size), np.float32), []
        for front, behind in zip(*tracks, strict=True):
            empty = rng.random() < spec.empty
            snr_db = (
                rng.uniform(*spec.background_snr_db) if empty or rng.random() < spec.background else np.inf
            )
            marks.append([] if empty else self._place_sounds(front, snr_db, rng))
            if snr_db < np.inf and self._place_background(behind, rng):
                marks[-1].append(Mark(0, size, RECORDED_BACKGROUND))
            behind *= 10 ** (-snr_db / 20)
        sound, noise = torch.from_numpy(tracks).to(device)
        if len(rows := chosen(count, spec.room, rng)):
            sound[rows] = reverberate(sound[rows], self.rate, rng)
        if len(rows := chosen(count, spec.vary_others / 2, rng)):
            coloured = equalise(noise[rows], random_gains(len(rows), 10, self.rate, rng))
            noise[rows] = coloured * (_norm(noise[rows]) / _norm(coloured))
        sound = record(sound + noise, spec, self.rate, rng)
        for row in chosen(count, spec.cut_out, rng).tolist():
            sound[row] *= torch.from_numpy(self._cut_out(marks[row], size, rng)).to(sound)
        return Scenes(sound, marks)

    def _place_sounds(self, track: Floats, snr_db: float, rng: Generator) -> list[Mark]:
        spec, marks = self.spec, list[Mark]()
        gap_s, call_share = spec.gaps_s[rng.integers(len(spec.gaps_s))], rng.choice(spec.call_shares)
        start = round(rng.uniform(0, max(gap_s[1], 0.3)) * self.rate)
        while start < len(track):
            if self.other is None or rng.random() < call_share:
                samples, source = self.call(rng)
                samples = change_speed(samples[: len(track)], 1 + rng.uniform(-spec.speed, spec.speed))
            else:
                samples, source = change_speed(self.other(rng), self._other_speed(rng)), OTHER_SOUND
            if marks and start + len(samples) > len(track):
                break
            start = max(min(start, len(track) - len(samples)), 0)
            samples, level_db = samples[: len(track)], rng.normal(0, spec.level_db)
            if rng.random() < 0.8:  # or the click of the cut would give the sound away
                samples = _faded(samples, round(_FADE_S * self.rate))
            end = start + len(samples)
            track[start:end] += samples * np.float32(10 ** (level_db / 20) / _rms(samples))
            marks.append(Mark(start, end, source, snr_db + level_db))
            start = max(end + round(rng.uniform(*gap_s) * self.rate), (start + end + 1) // 2)
        return marks

    def _place_background(self, track: Floats, rng: Generator) -> bool:
        factor = self._other_speed(rng)
        samples, recorded = self.background(rng, round(len(track) * (factor + 0.02)))
        samples = change_speed(samples, factor)[: len(track)]
        track[: len(samples)] = samples / _rms(samples)
        return recorded

    def _other_speed(self, rng: Generator) -> float:
        return _FASTEST_OTHER ** rng.uniform(-1, 1) if rng.random() < self.spec.vary_others else 1

    def _cut_out(self, marks: list[Mark], size: int, rng: Generator) -> Floats:
        """A mask that keeps each sound with some margin or none, or else pieces of the background."""
        mask, margin = np.zeros(size, np.float32), round(rng.choice([0, 0, 0.05, 0.4]) * self.rate)
        spans = [(mark.start, mark.end) for mark in marks if mark.source != RECORDED_BACKGROUND]
        starts = range(self.rate // 3, size, 2 * self.rate)
        for start, end in spans or [
            (at, at + round(1.3 * rng.uniform(0.2, 1) ** 2 * self.rate)) for at in starts
        ]:
            before, after = rng.integers(margin + 1, size=2)
            mask[max(start - before, 0) : end + after] = 1
        return mask


def fill(draw: Callable[[], Samples], length: int, rate: int, rng: Generator) -> Samples:
    """`length` samples of background: part of one sound, or several at one level, faded into each other."""
    piece = draw()
    if len(piece) >= length:
        start = int(rng.integers(len(piece) - length + 1))
        return piece[start : start + length]
    track, start = np.zeros(length, np.float32), 0
    while start < length:
        samples = change_speed(piece[: length + rate], 1)
        overlap = min(round(_CROSSFADE_S * rate), len(samples) // 10)
        part = _faded(samples, overlap)[: length - start]
        track[start : start + len(part)] += part / _rms(samples)
        start, piece = start + len(samples) - overlap, draw()
    return track


def _faded(samples: Floats, length: int) -> Floats:
    if length := min(length, len(samples) // 2):
        ramp = np.sin(np.linspace(0, np.pi / 2, length, dtype=np.float32))
        samples[:length] *= ramp
        samples[-length:] *= ramp[::-1]
    return samples


def _rms(samples: Floats) -> float:
    return max(float(np.sqrt(samples @ samples / len(samples))), 1e-6)


def _norm(sound: Tensor) -> Tensor:
    return sound.norm(dim=1, keepdim=True).clamp_min(1e-12)
