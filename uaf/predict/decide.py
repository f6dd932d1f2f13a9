"""Evidence to an answer: fuse, let the chunks vote, calibrate, and decide whether to answer at all."""

import math
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from uaf.checkpoint.config import Config, Inputs
from uaf.nn.fusion import StreamOutput
from uaf.nn.network import Network
from uaf.predict.evidence import Evidence
from uaf.predict.result import Result
from uaf.predict.votes import Votes
from uaf.signal import Floats

_NEIGHBOURS_S = 2.5  # a chunk is in scope if the sound this near to it is, on average
_LOG_ODDS_LIMIT = 8
_ENOUGH_CHUNKS, _ENOUGH_SHARE = 15, 0.02  # so many chunks in scope carry a long recording
_LEAD = 1e-4
_LEFT_OUT = {
    ("audio", "no_call"): "No call was heard, so the answer rests on the photo.",
    ("audio", "out_of_scope"): "The sound is out of scope, so the answer rests on the photo.",
    ("photo", "out_of_scope"): "The photo is out of scope, so the answer rests on the sound.",
}
Doubles = NDArray[np.float64]


def temper(probabilities: NDArray[np.floating], temperature: float) -> Doubles:
    scaled = np.divide(probabilities, probabilities.max(axis=-1, keepdims=True), dtype=float)
    scaled **= 1 / temperature
    scaled /= scaled.sum(axis=-1, keepdims=True)
    return scaled


def vote(probabilities: NDArray[np.floating]) -> Doubles:
    """Mean probabilities, changed as little as it takes for the majority's label to lead.

    A tie in the vote goes to the higher mean. Labels whose mean exceeds the winner's are levelled with it.
    """
    mean = probabilities.mean(axis=0, dtype=float)
    ballots = np.bincount(probabilities.argmax(axis=1), minlength=len(mean))
    winner = np.where(ballots == ballots.max(), mean, -1).argmax()
    if mean.argmax() != winner:
        pool = [winner]
        for rival in np.argsort(-mean):
            if rival != winner and mean[rival] >= mean[pool].mean():
                pool.append(rival)
        mean[pool] = mean[pool].mean()
        mean[winner] += _LEAD
    return mean / mean.sum()


class Judge:
    def __init__(self, config: Config, network: Network) -> None:
        self.config, self.network = config, network

    @torch.inference_mode()
    def decide(self, evidence: Evidence) -> Result:
        seen, alone = evidence.photo, {}
        if seen is not None:
            alone["photo"] = self._answer(self._fuse(seen.outputs | evidence.location), "photo")
            alone["photo"].familiarity = seen.familiarity
            if seen.familiarity < self.config.trust.familiar_from.get("photo", -math.inf):
                alone["photo"].status = "out_of_scope"
        if evidence.sound is None:
            return alone["photo"]
        spans, signs, by_ear, together = [], [], [], []
        for heard in evidence.sound:
            spans.append(heard.spans)
            signs.append(heard.signs)
            by_ear.append(self._fuse(heard.outputs | evidence.location))
            if seen is not None:
                together.append(self._fuse(heard.outputs | seen.outputs | evidence.location))
        sound = Result("no_call")
        if spans:
            sound = self._by_ear(np.concatenate(spans), np.concatenate(signs), np.concatenate(by_ear))
        return sound if seen is None else self._combine(sound, alone["photo"], together)

    def _fuse(self, outputs: dict[str, StreamOutput]) -> Floats:
        """A row for each chunk: the class probabilities, the streams' weights, then the uncertainty."""
        fused = self.network.fuse(outputs)
        return (
            torch.cat([fused.logits.softmax(1), fused.weights, fused.uncertainty[:, None]], 1).cpu().numpy()
        )

    def _by_ear(self, spans: Doubles, signs: Floats, table: Floats) -> Result:
        trust = self.config.trust
        voted = signs[:, 0] < 0.5
        if not voted.any():
            return Result("no_call")
        nearby = _neighbourhood_mean(spans[voted, 0], signs[voted, 1].clip(-_LOG_ODDS_LIMIT, _LOG_ODDS_LIMIT))
        needed = min(math.ceil(len(nearby) / 2), max(_ENOUGH_CHUNKS, math.ceil(_ENOUGH_SHARE * len(nearby))))
        scope, threshold = float(np.sort(nearby)[-needed]), trust.scope_from
        if threshold is not None and scope >= threshold:
            voted[voted] = nearby >= threshold
        result = self._answer(table, "audio", spans, voted)
        result.scope, result.familiarity = scope, float(signs[voted, 2].mean())
        unfamiliar = result.familiarity < trust.familiar_from.get("audio", -math.inf)
        if unfamiliar or (threshold is not None and scope < threshold):
            result.status = "out_of_scope"
        return result

    def _combine(self, sound: Result, photo: Result, together: list[Floats]) -> Result:
        inputs = {"audio": sound, "photo": photo}
        if sound.votes and sound.answered == photo.answered:
            result = self._answer(
                np.concatenate(together), "audio+photo", sound.votes.spans, sound.votes.voted
            )
            result.inputs = inputs
            if not sound.answered:
                result.status = "out_of_scope"
            elif result.disagree:
                result.status = "unsure"
            return result
        kept, dropped = (sound, "photo") if sound.answered else (photo, "audio")
        caveats = [_LEFT_OUT[dropped, inputs[dropped].status]] if kept.answered else []
        return replace(kept, inputs=inputs, caveats=caveats)

    def _answer(
        self,
        table: Floats,
        inputs: Inputs,
        spans: Doubles | None = None,
        voted: NDArray[np.bool_] | None = None,
    ) -> Result:
        labels, streams, trust = self.config.labels, self.network.names, self.config.trust
        classes, temperature = len(labels), trust.temperature.get(inputs, 1.0)
        voters = table if voted is None else table[voted]
        probabilities = temper(vote(voters[:, :classes]), temperature)
        *weights, uncertainty = voters[:, classes:].mean(axis=0, dtype=float).tolist()
        result = Result(
            "ok" if probabilities.max() >= trust.ok_from.get(inputs, 0) else "unsure",
            probabilities=dict(zip(labels, probabilities.tolist(), strict=True)),
            weights=dict(zip(streams, weights, strict=True)),
            uncertainty=uncertainty,
        )
        if spans is not None and voted is not None:
            each = temper(table[:, :classes], temperature).astype(np.float32)
            shares = table[:, classes:-1].copy()
            result.votes = Votes(
                labels,
                streams,
                spans,
                each.argmax(axis=1),
                each.max(axis=1),
                shares,
                voted,
                trust.ok_from.get(inputs, 0),
            )
        return result


def _neighbourhood_mean(times: Doubles, values: Floats) -> Doubles:
    first, last = (
        times.searchsorted(times - _NEIGHBOURS_S),
        times.searchsorted(times + _NEIGHBOURS_S, "right"),
    )
    totals = np.concatenate([[0], values.cumsum(dtype=float)])
    return (totals[last] - totals[first]) / (last - first)
