"""What noise changed: over the whole input, or over just the chunks of a noisy stretch."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from uaf.predict.result import Result
from uaf.signal.noise import Noise

Change = tuple[float, float]  # clean, then noisy


@dataclass(frozen=True)
class NoiseEffect:
    reach: Literal["all", "stretch", "nothing"]  # "nothing" is a stretch with no call
    weights: dict[str, Change]  # of the streams in use
    measure: Change  # the uncertainty or, since chunks have none, a stretch's mean confidence


def noise_effect(clean: Result, noisy: Result, on_sound: Noise | None) -> NoiseEffect | None:
    """None if there are no weights to compare."""
    if not clean.weights or not noisy.weights:
        return None
    weights = {name: (share, noisy.weights[name]) for name, share in clean.weights.items() if share}
    uncertainty = (clean.uncertainty or 0, noisy.uncertainty or 0)
    start, end = (on_sound.start or 0, on_sound.end or np.inf) if on_sound else (0, np.inf)
    before, after = clean.votes, noisy.votes
    if not before or not after or (not start and end >= (clean.duration or 0)):
        return NoiseEffect("all", weights, uncertainty)
    within = before.voted & (before.spans[:, 1] > start) & (before.spans[:, 0] < end)
    if not within.any():
        return NoiseEffect("nothing", weights, uncertainty)
    was, now = (each.weights[within].mean(axis=0).tolist() for each in (before, after))
    shares = dict(zip(before.streams, zip(was, now, strict=True), strict=True))
    confidence = (float(before.confidences[within].mean()), float(after.confidences[within].mean()))
    return NoiseEffect("stretch", {name: shares[name] for name in weights}, confidence)
