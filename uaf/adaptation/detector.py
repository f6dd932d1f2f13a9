"""Refit the detector's last layer, as little as it takes to find the calls that it missed."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize

from uaf.adaptation.examples import Excerpt
from uaf.nn.detector import IN_CALL, IN_OTHER_SOUND, Detector
from uaf.nn.layers import folded
from uaf.predict.detect import call_spans
from uaf.signal import Floats
from uaf.signal.backgrounds import background
from uaf.signal.synthetic import other_sound

_SURE = 2  # the log-odds that frames are pushed to, on either side
_LEAST_SCORE = -1  # of a call against another sound, from which the gate can let it through
_CALL_RANGE_DB = 15  # in a missed call's box, frames this close to the loudest are the call
_FRAMES = 48  # kept of each kind from one sound
_GENERATED, _GENERATED_WEIGHT = 24, 1.5


@dataclass(frozen=True)
class Frames:
    """What the last layer hears and says in frames that must be in a call (`sides` 1) or not (-1).

    The frames that are `settled` are right as they are, or unknown, and need only not get worse.
    """

    inputs: Floats
    logits: Floats
    sides: Floats
    settled: NDArray[np.bool_]
    weights: Floats


class DetectorAdapter:
    def __init__(self, detector: Detector, rate: int) -> None:
        self.base, self.rate, self._ready = detector, rate, folded(copy.deepcopy(detector))
        self._inputs: list[torch.Tensor] = []
        self._ready.head.register_forward_pre_hook(lambda _, inputs: self._inputs.append(inputs[0][0]))

    def frames(self, excerpt: Excerpt, is_call: bool | None) -> Frames:
        """With `is_call` None, the excerpt's own part is to stay as it is."""
        samples, hop = excerpt.samples, self.base.hop
        with torch.inference_mode():
            logits = self._ready(torch.from_numpy(samples)[None])[0].numpy()
        inputs = np.pad(self._inputs.pop().numpy(), ((0, 0), (0, 1)), constant_values=1)
        times = (np.arange(len(logits)) + 0.5) * hop / self.rate
        margin = hop / self.rate / 2
        own, active = (
            (times >= excerpt.start - margin) & (times <= excerpt.end + margin),
            logits[:, IN_CALL] > 0,
        )
        found = any(
            span.start < excerpt.end * self.rate and span.end > excerpt.start * self.rate
            for span in call_spans(logits, samples, hop)
        )
        kinds = [(~active & ~own, -1, True)]
        if is_call and not found:
            energy = np.pad(samples, (0, len(logits) * hop - len(samples))).reshape(-1, hop).var(axis=1) * own
            kinds.append((energy > energy.max() * 10 ** (-_CALL_RANGE_DB / 10), 1, False))
        elif is_call is None:
            kinds = [(np.ones_like(own), -1, True)]
        else:
            kinds.append((own & active, 1, True) if is_call else (own, -1, not found))
        chosen = [np.flatnonzero(mask)[:: mask.sum() // _FRAMES + 1] for mask, _, _ in kinds]
        counts, rows = np.array(list(map(len, chosen))), np.concatenate(chosen)
        _, sides, settled = (
            np.repeat(column, counts) for column in zip(*((0, *kind[1:]) for kind in kinds), strict=True)
        )
        weights = (1 / counts.clip(min=1)).repeat(counts) * (_GENERATED_WEIGHT if is_call is None else 1)
        return Frames(inputs[rows], logits[rows], sides, settled, weights)

    def fit(self, heard: Sequence[Frames]) -> Detector:
        """The base itself if it was right on them all."""
        if all(each.settled.all() for each in heard):
            return self.base
        inputs, logits, sides, settled, weights = (
            np.concatenate(column)
            for column in zip(*(vars(each).values() for each in (*heard, *self._generated)), strict=True)
        )
        inside = logits[:, IN_CALL]
        score = inside - logits[:, IN_OTHER_SOUND]
        short = _SURE - sides * inside
        to_inside = _least_change(inputs, sides, np.where(settled, short.clip(max=0), short), weights)
        short = np.where(settled | (sides < 0), 0, _LEAST_SCORE - score)
        to_score = _least_change(inputs, sides, short, weights)
        taught = copy.deepcopy(self.base)
        with torch.no_grad():
            for output, change in ((IN_CALL, to_inside), (IN_OTHER_SOUND, to_inside - to_score)):
                taught.head.weight[output] += torch.from_numpy(change[:-1])
                taught.head.bias[output] += change[-1]
        return taught

    @cached_property
    def _generated(self) -> list[Frames]:
        """Backgrounds and other sounds, which must not become calls."""
        rng, rate = np.random.default_rng(0), self.rate
        sounds = [background(rng, 2 * rate, rate) for _ in range(_GENERATED // 2)]
        sounds += [np.pad(other_sound(rng, int(rng.uniform(0.2, 1) * rate), rate), rate // 4) for _ in sounds]
        return [self.frames(Excerpt(sound, 0, np.inf), None) for sound in sounds]


def _least_change(inputs: Floats, sides: Floats, short: Floats, weights: Floats) -> Floats:
    """Small weights that move each frame to its side by as much as it falls `short`."""
    spread = inputs.std(axis=0) + 0.1
    moves = (inputs / spread * sides[:, None]).astype(float)

    def loss(change: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        left = (short - moves @ change).clip(min=0)
        return weights @ left**2 + change @ change, 2 * (change - (weights * left) @ moves)

    found = minimize(loss, np.zeros(len(spread)), jac=True, method="L-BFGS-B", options={"maxiter": 60})
    return (found.x / spread).astype(np.float32)
