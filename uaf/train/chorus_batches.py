"""Batches for a species model's sound stream: windows with any number of singers, known or not."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from uaf.nn.fusion import ANOTHER, ANY_CALL, EXTRA_OUTPUTS, OTHER_SOUND
from uaf.signal import Floats
from uaf.signal.acoustics import change_speed, chosen
from uaf.signal.chorus import mix_chorus
from uaf.signal.scenes import Samples
from uaf.train.augment import place
from uaf.train.batches import Batches, balanced, draw
from uaf.train.corpus import Corpus
from uaf.train.recipe import Recipe
from uaf.train.training_data import GENERATED_OTHERS, TrainingData

_NO_SINGER, _OTHER_SOUND_ALONE, _OTHER_SOUND_TOO = 0.2, 0.72, 0.08
_RECORDED_OTHERS = 0.7  # of the other sounds; the rest are generated
_PAUSES, _RECORDED_BACKGROUNDS = 0.4, 0.15  # of the backgrounds; likewise
_CUT_SHORT = 0.08
_VARIED, _SHIFTED = 0.3, (0.35, 0.65)  # logarithms of speed: still a species, and no longer the same one
_OFF_CENTRE = 0.4  # of a window


class Chorus(NamedTuple):
    inputs: Tensor
    target: Tensor  # (windows, outputs)
    known: Tensor  # 0 where the target cannot be told
    others: Tensor  # (windows, other species): which of the negatives' species sing


class ChorusBatches(Batches[Chorus]):
    """An item is the row from which a window's first known singer comes."""

    def __init__(
        self,
        data: TrainingData,
        recipe: Recipe,
        labels: Sequence[str],
        rows: Sequence[int],
        negatives: Sequence[int],
        seed: int,
    ) -> None:
        self.data, self.recipe, self.labels = data, recipe, labels
        self._rows = [row for row in rows if data.rows[row].audio]
        heard = [index for index in negatives if data.negatives[index].audio and not data.is_in_scope(index)]
        self._species = [index for index in heard if data.negatives[index].other_species]
        self._sounds = [index for index in heard if not data.negatives[index].other_species]
        self.other_species = sorted({data.negatives[index].label for index in self._species})
        self._sound_chances = balanced([data.negatives[index].label for index in self._sounds], 0.8).cumsum()
        chances = balanced([data.rows[row].label for row in self._rows], recipe.fit.balance)
        self._row_chances = chances.cumsum()
        super().__init__(chances, len(self._rows), recipe.fit, seed)

    def build(self, items: list[int], rng: Generator) -> Chorus:
        sound, spec, count = self.recipe.sound, self.recipe.species, len(items)
        target = np.zeros((count, len(self.labels) + len(EXTRA_OUTPUTS)), np.float32)
        known, others = np.ones_like(target), np.zeros((count, len(self.other_species)), np.float32)
        sounds, owners, backgrounds = list[Floats](), list[int](), list[Floats]()
        for window, item in enumerate(items):
            more = (rng.random(2) < [spec.chorus, spec.chorus / 3]).sum()
            singers = 0 if window and rng.random() < _NO_SINGER else 1 + more
            for singer in range(singers):
                row = self._rows[draw(self._row_chances, rng) if singer else item]
                sounds.append(self._singer(row, target[window], others[window], rng))
            if rng.random() < (_OTHER_SOUND_TOO if singers else _OTHER_SOUND_ALONE):
                sounds.append(self._other_sound(rng))
                target[window, OTHER_SOUND] = 1
            owners += [window] * (len(sounds) - len(owners))
            backgrounds.append(self._background(target[window], known[window], rng))
        placed = place(sounds, sound.chunk_samples, rng)[0]
        behind = torch.from_numpy(np.stack([np.resize(each, sound.chunk_samples) for each in backgrounds]))
        windows = mix_chorus(
            placed, torch.tensor(owners), behind, self.recipe.augment, sound.sample_rate, rng
        )
        for window in chosen(count, _CUT_SHORT, rng).tolist():
            if owners.count(window) < 2:
                _cut_short(windows[window], placed[owners.index(window)] if window in owners else None, rng)
        (name,) = self.recipe.network.sound_streams
        return Chorus(
            *map(torch.from_numpy, (self.data.frontends[name](windows.numpy()), target, known, others))
        )

    def _singer(self, row: int, target: Floats, others: Floats, rng: Generator) -> Floats:
        """The row's own, a species from the negatives, or the row's at a pitch that makes it another."""
        spec, slight = self.recipe.species, self.recipe.augment.speed * rng.uniform(-1, 1)
        target[ANY_CALL], fate = 1, rng.random()
        if fate < spec.shifted:
            target[ANOTHER] = 1
            return self._song(self.data.calls, row, rng.choice([-1, 1]) * rng.uniform(*_SHIFTED), rng)
        if self._species and fate < spec.shifted + spec.another:
            index = self._species[rng.integers(len(self._species))]
            target[ANOTHER] = others[self.other_species.index(self.data.negatives[index].label)] = 1
            if rng.random() < 0.5:
                return self._song(self.data.others, index, slight, rng)
            song = self._song(self.data.others, index, rng.uniform(-_VARIED, _VARIED), rng)
            return song[::-1] if rng.random() < 0.3 else song
        labels, length = self.data.rows[row].labels, self.data.calls.length(row)
        # Of several labels in a long clip, a window may hold any.
        sure = 1 if len(labels) == 1 else max(min(2 * self.recipe.sound.chunk_samples / length, 1), 0.5)
        for column in (self.labels.index(label) for label in labels if label in self.labels):
            target[column] = max(target[column], sure)
        return self._song(self.data.calls, row, slight, rng)

    def _other_sound(self, rng: Generator) -> Floats:
        if self._sounds and rng.random() < _RECORDED_OTHERS:
            index = self._sounds[draw(self._sound_chances, rng)]
            return self._song(self.data.others, index, rng.uniform(-_VARIED, _VARIED), rng)
        return self._song(self.data.generated, int(rng.integers(len(GENERATED_OTHERS))), 0, rng)

    def _background(self, target: Floats, known: Floats, rng: Generator) -> Floats:
        """A pause in a recording may hide a far-off singer, and a recorded sound may count as one."""
        size, fate = self.recipe.sound.chunk_samples, rng.random()
        if fate < _PAUSES:
            for _ in range(4):
                own = not self._species or rng.random() < 0.5
                corpus, owners = (self.data.calls, self._rows) if own else (self.data.others, self._species)
                piece = corpus.pick(owners[rng.integers(len(owners))], rng.random())
                if len(quiet := corpus.loud_and_quiet(piece)[1]):
                    known[[ANOTHER, ANY_CALL]] = target[ANY_CALL]
                    return _around(corpus.samples(piece), quiet[rng.integers(len(quiet))], size, 1)
        if self._sounds and fate > 1 - _RECORDED_BACKGROUNDS:
            samples = self.data.others.draw(self._sounds[draw(self._sound_chances, rng)], rng)
            known[OTHER_SOUND] = target[OTHER_SOUND]
            return _around(samples, int(rng.integers(len(samples))), size, 1)
        return change_speed(self.data.generated_background(rng, size), 1)

    def _song(self, corpus: Corpus, owner: int, log_speed: float, rng: Generator) -> Floats:
        piece, size = corpus.pick(owner, rng.random()), self.recipe.sound.chunk_samples
        loud = corpus.loud_and_quiet(piece)[0]
        centre = loud[rng.integers(len(loud))] + round(rng.uniform(-_OFF_CENTRE, _OFF_CENTRE) * size)
        samples = corpus.samples(piece, rng.random() < self.recipe.augment.codec)
        return _around(samples, centre, size, math.exp(log_speed))


def _around(samples: Samples, centre: int, size: int, speed: float) -> Floats:
    needed = round(size * speed) + 8
    first = max(min(centre - needed // 2, len(samples) - needed), 0)
    return change_speed(samples[first : first + needed], speed)[:size]


def _cut_short(window: Tensor, sound: Tensor | None, rng: Generator) -> None:
    """As a clip shorter than a window comes: with silence around it. The sound's peak stays."""
    centre = len(window) // 2 if sound is None else int(sound.diff().abs().argmax())
    before, after = (rng.uniform(0.05, 0.45, 2) * len(window)).astype(int)
    window[: max(centre - before, 0)] = window[centre + after :] = 0
