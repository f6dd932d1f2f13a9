"""Batches for the detector: generated scenes, and what each of their frames holds."""

import math
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from uaf.nn.detector import CALL_STARTS, IN_CALL, IN_OTHER_SOUND, OUTPUTS, Detector
from uaf.signal.scenes import OTHER_SOUND, RECORDED_BACKGROUND
from uaf.train.batches import Batches
from uaf.train.recipe import DetectorRecipe
from uaf.train.scene_sources import SceneSources

_MOST_SCENES, _REUSES = 3_000, 3
_AUDIBLE_DB = -8  # a fainter sound is neither asked for nor held against the detector
_USUAL_FRAMES = 15  # a longer call weighs less in each frame


class FrameBatch(NamedTuple):
    features: Tensor
    targets: Tensor  # (batch, frames, outputs)
    weights: Tensor


class DetectorBatches(Batches[FrameBatch]):
    """Scenes take longer to make than to learn from, so each batch serves for a few epochs."""

    def __init__(self, sources: SceneSources, recipe: DetectorRecipe, detector: Detector, seed: int) -> None:
        self._sources, self._spec, self._detector = sources, recipe.scenes, detector
        self._made: dict[int, tuple[int, FrameBatch]] = {}
        super().__init__(np.ones(1), min(len(sources.rows), _MOST_SCENES), recipe.fit, seed)

    def __getitem__(self, index: int) -> FrameBatch:
        turn = (self._epoch + index) // _REUSES
        if self._made.get(index, [None])[0] != turn:
            rng = np.random.default_rng([self._seed, turn, index, 3])
            self._made[index] = turn, self.build(self._order[index].tolist(), rng)
        return self._made[index][1]

    def build(self, items: list[int], rng: Generator) -> FrameBatch:
        hop = self._detector.hop
        sound, marks = self._sources.generator(self._spec)(len(items), rng, self.device)
        shape = (len(items), math.ceil(sound.shape[1] / hop), len(OUTPUTS))
        targets, weights = np.zeros(shape, np.float32), np.ones(shape, np.float32)
        for target, weight, some in zip(targets, weights, marks, strict=True):
            for start, end, source, snr_db in some:
                first = round(start / hop)
                frames = slice(first, max(round(end / hop), first + 1))
                if source == RECORDED_BACKGROUND:  # it may or may not hold sounds that stand out
                    weight[:, IN_OTHER_SOUND] = target[:, IN_OTHER_SOUND]
                elif snr_db < _AUDIBLE_DB:
                    weight[frames] = 0
                elif source == OTHER_SOUND:
                    target[frames, IN_OTHER_SOUND] = 1
                else:
                    target[frames, IN_CALL] = target[max(first - 1, 0) : first + 1, CALL_STARTS] = 1
                    weight[frames, IN_CALL] = min(math.sqrt(_USUAL_FRAMES / (frames.stop - first)), 1.5)
        return FrameBatch(
            self._detector.features(sound), torch.from_numpy(targets), torch.from_numpy(weights)
        )


def frame_loss(detector: Detector, batch: FrameBatch) -> Tensor:
    losses = functional.binary_cross_entropy_with_logits(
        detector.mark(batch.features), batch.targets, batch.weights, reduction="none"
    ).mean(dim=(0, 1))
    return losses[IN_CALL] + losses[CALL_STARTS] + 0.2 * losses[IN_OTHER_SOUND]
