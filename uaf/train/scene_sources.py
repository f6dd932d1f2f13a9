"""What one fit's scenes are made of: its calls, its negatives, and generated sounds."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from uaf.signal.scenes import Samples, SceneGenerator, SceneSpec, fill
from uaf.train.batches import balanced, draw
from uaf.train.training_data import GENERATED_OTHERS, TrainingData

_IN_SCOPE_SHARE = 0.14  # of the calls, from the negatives that are this animal after all
_RECORDED_SHARE = 0.6  # of the other sounds, from the negatives
_RECORDED_BACKGROUND_SHARE = 0.45
_REVERSED_SHARE = 0.15  # of the other sounds: backwards, they are new ones
_LONGEST_S = 3


class SceneSources:
    """A call's source is its row's index, or one past the last row if it has no label.

    Labels play no part, so models of the same recordings share a detector.
    """

    def __init__(self, data: TrainingData, rows: Sequence[int], negatives: Sequence[int]) -> None:
        self.data, self.rate = data, data.recipe.sound.sample_rate
        self.rows = [row for row in rows if data.rows[row].audio]
        self._in_scope = [index for index in negatives if data.is_in_scope(index)]
        self._others = [index for index in negatives if not data.is_in_scope(index)]
        self._row_chances = balanced([data.rows[row].group for row in self.rows], 0.25).cumsum()
        self._other_chances = balanced([data.negatives[index].label for index in self._others], 0.8).cumsum()

    def generator(self, spec: SceneSpec) -> SceneGenerator:
        def call(rng: Generator) -> tuple[Samples, int]:
            return self.call(rng, rng.random() < spec.codec)

        def other(rng: Generator) -> Samples:
            return self.other(rng, rng.random() < spec.codec)

        return SceneGenerator(spec, self.rate, call, self.background, other)

    def call(self, rng: Generator, coded: bool = False) -> tuple[Samples, int]:
        if self._in_scope and rng.random() < _IN_SCOPE_SHARE:
            samples = self.data.unlabelled_calls.draw(rng.choice(self._in_scope), rng)
            return self._part(samples, len(self.call(rng)[0]) * 2, rng), len(self.data.rows)
        row = self.rows[draw(self._row_chances, rng)]
        return self._part(self.data.calls.draw(row, rng, coded), _LONGEST_S * self.rate, rng), row

    def other(self, rng: Generator, coded: bool = False) -> Samples:
        """Often cut to the length of a call, so that length cannot tell them apart."""
        if self._others and rng.random() < _RECORDED_SHARE:
            samples = self.data.others.draw(self._others[draw(self._other_chances, rng)], rng, coded)
        else:
            samples = self.data.generated.draw(int(rng.integers(len(GENERATED_OTHERS))), rng, coded)
        longest = len(self.call(rng)[0]) if rng.random() < 0.5 else round(rng.uniform(0.5, 2) * self.rate)
        part = self._part(samples, longest, rng)
        return part[::-1].copy() if rng.random() < _REVERSED_SHARE else part

    def background(self, rng: Generator, length: int) -> tuple[Samples, bool]:
        if not self._others or rng.random() >= _RECORDED_BACKGROUND_SHARE:
            return self.data.generated_background(rng, length), False
        kind = self.data.negatives[self._others[draw(self._other_chances, rng)]].label
        alike = [index for index in self._others if self.data.negatives[index].label == kind]
        recordings = self.data.whole_negatives
        return fill(
            lambda: recordings.draw(alike[rng.integers(len(alike))], rng), length, self.rate, rng
        ), True

    @staticmethod
    def _part(samples: Samples, longest: int, rng: Generator) -> Samples:
        """The louder of two random stretches."""
        starts = rng.integers(max(len(samples) - longest, 0) + 1, size=2)
        parts = (samples[start : start + longest] for start in starts)
        return (
            max(parts, key=lambda part: np.abs(part[::64]).sum(dtype=float))
            if starts.any()
            else samples[:longest]
        )
