"""Which chunks are this model's animal, and so may vote."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uaf.checkpoint.config import Trust
from uaf.predict.detect import NOT_A_CALL
from uaf.predict.evidence import Screening
from uaf.signal import Floats

_NEIGHBOURS_S = 2.5
LOG_ODDS_LIMIT = 8
DETECTOR_LIMIT = 3  # however sure the detector is, the gate must agree
_ENOUGH_CHUNKS, _ENOUGH_SHARE = 15, 0.02  # so many chunks in scope carry a long recording
Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class Scope:
    """Out of scope, the chunks that `voted` only make the forced choice. `score` met the threshold."""

    voted: NDArray[np.bool_]
    inside: bool
    score: float
    of_calls: Floats | None = None  # the score of each call that voted


def scope_by_call(chunks: Screening, trust: Trust) -> Scope | None:
    """A call's score is its own log-odds, from detector and gate, averaged with those of the calls around it.

    Sounds come in bouts, so this keeps an odd call among sure ones and drops one tick among refused ones.
    None if all is background.
    """
    firsts, counts = chunks.calls()
    gate = np.add.reduceat(chunks.gate.clip(-LOG_ODDS_LIMIT, LOG_ODDS_LIMIT), firsts) / counts
    own = gate + chunks.detector[firsts].clip(-LOG_ODDS_LIMIT, DETECTOR_LIMIT)
    scores = ((own + _neighbourhood_mean(chunks.call_spans[firsts, 0], own)) / 2).astype(np.float32)
    scores[chunks.detector[firsts] == NOT_A_CALL] = NOT_A_CALL
    inside = scores > (-math.inf if trust.scope_from is None else trust.scope_from)
    voted = inside if inside.any() else np.add.reduceat(chunks.background, firsts) / counts < 0.5
    if not voted.any():
        return None
    return Scope(voted.repeat(counts), bool(inside.any()), float(scores.max()), scores[voted])


def scope_by_recording(chunks: Screening, trust: Trust) -> Scope | None:
    """Without a detector: in scope if enough chunks are, each judged with its neighbours."""
    voted = chunks.background < 0.5
    if not voted.any():
        return None
    log_odds = chunks.gate[voted].clip(-LOG_ODDS_LIMIT, LOG_ODDS_LIMIT)
    nearby = _neighbourhood_mean(chunks.spans[voted, 0], log_odds)
    needed = min(math.ceil(len(nearby) / 2), max(_ENOUGH_CHUNKS, math.ceil(_ENOUGH_SHARE * len(nearby))))
    score, threshold = float(np.sort(nearby)[-needed]), trust.scope_from
    if threshold is not None and score >= threshold:
        voted[voted] = nearby >= threshold
    familiar = chunks.familiarity[voted].mean() >= trust.familiar_from.get("audio", -math.inf)
    return Scope(voted, bool(familiar) and (threshold is None or score >= threshold), score)


def _neighbourhood_mean(times: Doubles, values: Floats) -> Doubles:
    first, last = (
        times.searchsorted(times - _NEIGHBOURS_S),
        times.searchsorted(times + _NEIGHBOURS_S, "right"),
    )
    totals = np.concatenate([[0], values.cumsum(dtype=float)])
    return (totals[last] - totals[first]) / (last - first)
