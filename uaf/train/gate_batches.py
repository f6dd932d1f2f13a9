"""Batches for the gate. Calls and other sounds get the same lengths, codecs, rooms and backgrounds,
so that none of those can tell them apart."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from uaf.nn.losses import StreamTarget
from uaf.nn.network import BACKGROUND, CALL, GATE_CLASSES, OTHER
from uaf.signal import Floats
from uaf.train.augment import crop, place, record_elsewhere
from uaf.train.batches import Batch, Batches, balanced
from uaf.train.corpus import Corpus
from uaf.train.recipe import GateRecipe
from uaf.train.scene_cuts import SceneCuts
from uaf.train.scene_sources import SceneSources
from uaf.train.training_data import GENERATED_BACKGROUNDS, GENERATED_OTHERS, TrainingData

_SHARES = {"calls": 0.36, "in scope": 0.09, "others": 0.29, "generated": 0.16, "backgrounds": 0.1}
_CUT_SHARES = np.array([0.45, 0.1, 0.45])  # of the gate's classes
_FALSE_CALL_WEIGHT = 3
_MOST_DRAWS = 3_000
_FULL_WINDOWS = 0.5  # the share of windows that sound fills from end to end, as in an uncut recording


class CutGateBatches(Batches[Batch]):
    """With a detector: what it cut from scenes. Its false calls come more often than other sounds do."""

    def __init__(self, sources: SceneSources, cuts: SceneCuts, recipe: GateRecipe, seed: int) -> None:
        self._data, self._cuts, self._recipe = sources.data, cuts, recipe
        kinds = cuts.records["kind"]
        weights = np.where(cuts.records["detected"] & (kinds != CALL), _FALSE_CALL_WEIGHT, 1.0)
        chances = weights * _CUT_SHARES[kinds] / np.bincount(kinds, weights)[kinds]
        super().__init__(chances, min(len(sources.rows), _MOST_DRAWS), recipe.fit, seed)

    def build(self, items: list[int], rng: Generator) -> Batch:
        augment, sound = self._recipe.augment, self._data.recipe.sound
        cuts = [self._cuts.corpus.samples(item) for item in items]
        windows, mask = place(
            [crop(cut, sound.chunk_samples, rng, augment.speed) for cut in cuts], sound.chunk_samples, rng
        )
        windows = record_elsewhere(
            windows, mask, augment, sound.sample_rate, rng, lambda: self._data.ambience([], rng)
        )
        return _batch(self._recipe, windows, torch.from_numpy(self._cuts.records["kind"][items]))


class GateBatches(Batches[Batch]):
    def __init__(
        self,
        data: TrainingData,
        recipe: GateRecipe,
        rows: Sequence[int],
        negatives: Sequence[int],
        seed: int,
    ) -> None:
        self.data, self.recipe = data, recipe
        self._calls = [row for row in rows if data.rows[row].audio]
        in_scope = [index for index in negatives if data.is_in_scope(index)]
        self._others = [index for index in negatives if not data.is_in_scope(index)]
        shares = _SHARES if self._others else _SHARES | {"generated": _SHARES["others"]}
        contexts = [data.rows[row].label for row in self._calls]
        kinds = [data.negatives[index].label for index in self._others]
        sources = {
            "calls": (data.calls, self._calls, CALL, balanced(contexts, 0.5)),
            "in scope": (data.others, in_scope, CALL, np.ones(len(in_scope))),
            "others": (data.others, self._others, OTHER, balanced(kinds, 0.8)),
            "generated": (data.generated, GENERATED_OTHERS, OTHER, np.ones(len(GENERATED_OTHERS))),
            "backgrounds": (
                data.generated,
                GENERATED_BACKGROUNDS,
                BACKGROUND,
                np.ones(len(GENERATED_BACKGROUNDS)),
            ),
        }
        self._sounds: list[tuple[Corpus, int, int]] = []
        chances = []
        for name, (corpus, owners, kind, weights) in sources.items():
            self._sounds += [(corpus, owner, kind) for owner in owners]
            chances.append(shares[name] * weights / max(weights.sum(), 1e-9))
        super().__init__(np.concatenate(chances), min(len(self._calls), _MOST_DRAWS), recipe.fit, seed)

    def build(self, items: list[int], rng: Generator) -> Batch:
        sound, augment = self.data.recipe.sound, self.recipe.augment
        windows, mask = place([self._piece(item, rng) for item in items], sound.chunk_samples, rng)
        kinds = torch.tensor([self._sounds[item][2] for item in items])
        steady = kinds == BACKGROUND
        for rows, spec in (
            (~steady, augment),
            (steady, augment.model_copy(update={"background": 0, "room": 0})),
        ):
            if rows.any():
                windows[rows] = record_elsewhere(
                    windows[rows],
                    mask[rows],
                    spec,
                    sound.sample_rate,
                    rng,
                    lambda: self.data.ambience(self._others, rng),
                )
        return _batch(self.recipe, windows, kinds)

    def _piece(self, item: int, rng: Generator) -> Floats:
        corpus, owner, kind = self._sounds[item]
        augment, calls, size = (
            self.recipe.augment,
            self.data.calls,
            self.data.recipe.sound.chunk_samples,
        )

        def draw(length: int) -> Floats:
            samples = corpus.draw(owner, rng, rng.random() < augment.codec)
            return crop(samples, length, rng, augment.speed * (kind != BACKGROUND))

        if rng.random() >= _FULL_WINDOWS:
            model = calls.pick(self._calls[rng.integers(len(self._calls))], rng.random())
            return draw(size if corpus is calls else min(len(calls.samples(model)), size))
        parts = [draw(size)]
        while (filled := sum(map(len, parts))) < size:  # the sound comes again, after a pause
            parts += [
                np.zeros(rng.integers(size // 2), np.float32),
                draw(size) * np.float32(rng.uniform(0.3, 1)),
            ]
        return crop(np.concatenate(parts), size, rng) if filled > size else np.concatenate(parts)


def _batch(recipe: GateRecipe, windows: Tensor, kinds: Tensor) -> Batch:
    target, ones = functional.one_hot(kinds, len(GATE_CLASSES)).float(), torch.ones(len(kinds))
    names = list(recipe.network.streams)
    targets = dict.fromkeys(names, StreamTarget(target, ones, 0 * ones))
    return Batch(dict.fromkeys(names, windows), ones, target, targets)
