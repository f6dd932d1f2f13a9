"""Evidence to an answer: fuse, let the chunks vote, calibrate, and decide whether to answer at all."""

import math
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from uaf.checkpoint.config import Config, Inputs, Trust
from uaf.nn.fusion import StreamOutput
from uaf.nn.network import Network
from uaf.predict.combine import combine
from uaf.predict.events import Events
from uaf.predict.evidence import Evidence, Screening
from uaf.predict.result import Result
from uaf.predict.scope import Doubles, Scope, scope_by_call, scope_by_recording
from uaf.predict.votes import Votes, temper, vote, vote_by_run
from uaf.signal import Floats


class _Fused(NamedTuple):
    """A row for each chunk, or one for a photo."""

    probabilities: Floats
    weights: Floats
    uncertainty: Floats

    @classmethod
    def join(cls, runs: list["_Fused"]) -> "_Fused":
        return cls(*map(np.concatenate, zip(*runs, strict=True)))


def temperatures(trust: Trust, inputs: Inputs, uncertainty: NDArray[np.floating]) -> Doubles:
    """The more uncertain a sound, the flatter its probabilities."""
    power = trust.uncertainty_power if inputs == "audio" else 0
    relative = uncertainty.astype(float).clip(min=1e-3) / trust.usual_uncertainty
    return trust.temperature.get(inputs, 1.0) * relative**power


class Judge:
    def __init__(self, config: Config, network: Network) -> None:
        self.config, self.network = config, network

    @torch.inference_mode()
    def decide(self, evidence: Evidence) -> Result:
        seen, photo, trust = evidence.photo, Result("no_call"), self.config.trust
        if seen is not None:
            photo = self._answer(self._fuse(seen.outputs | evidence.location), "photo")
            photo.familiarity = seen.familiarity
            if seen.familiarity < trust.familiar_from.get("photo", -math.inf):
                photo.status = "out_of_scope"
        if evidence.sound is None:
            return photo
        screened, by_ear, together = [], [], []
        for run in evidence.sound:
            screened.append(run.chunks)
            by_ear.append(self._fuse(run.outputs | evidence.location))
            if seen is not None:
                together.append(self._fuse(run.outputs | seen.outputs | evidence.location))
        sound, both = Result("no_call"), None
        if screened:
            chunks = Screening.join(screened)
            if scope := (scope_by_call if self.config.detector else scope_by_recording)(chunks, trust):
                sound = self._by_ear(_Fused.join(by_ear), "audio", chunks, scope)
                both = self._by_ear(_Fused.join(together), "audio+photo", chunks, scope) if seen else None
        return sound if seen is None else combine(self.config, sound, photo, both)

    def _fuse(self, outputs: dict[str, StreamOutput]) -> _Fused:
        logits, *rest = self.network.fuse(outputs)
        return _Fused(*(each.cpu().numpy() for each in (logits.softmax(1), *rest)))

    def _by_ear(self, fused: _Fused, inputs: Inputs, chunks: Screening, scope: Scope) -> Result:
        labels, trust, voted = self.config.labels, self.config.trust, scope.voted
        each = temper(fused.probabilities, temperatures(trust, inputs, fused.uncertainty)).astype(np.float32)
        votes = Votes(
            labels, self.network.names, chunks.spans, each.argmax(1), each.max(1), fused.weights, voted
        )
        voters = _Fused(*(column[voted] for column in fused))
        if self.config.detector:
            events = self._calls(voters, inputs, chunks.take(voted), scope)
            result = self._answer(voters, inputs, events)
        else:
            events, result = Events.of_runs(votes, trust.ok_from.get(inputs, 0)), self._answer(voters, inputs)
        result.votes, result.found, result.scope = votes, events if scope.inside else None, scope.score
        result.familiarity = float(chunks.familiarity[voted].mean())
        if not scope.inside:
            result.status = "out_of_scope"
        return result

    def _calls(self, fused: _Fused, inputs: Inputs, chunks: Screening, scope: Scope) -> Events:
        """Each call's chunks vote, and its uncertainty flattens the outcome."""
        trust, (firsts, counts) = self.config.trust, chunks.calls()
        uncertainty = (np.add.reduceat(fused.uncertainty, firsts) / counts).astype(np.float32)
        probabilities = temper(
            vote_by_run(fused.probabilities, firsts), temperatures(trust, inputs, uncertainty)
        )
        confidences = probabilities.max(axis=1)
        ok = confidences >= trust.ok_from.get(inputs, 0)
        if trust.ok_uncertainty is not None:
            ok &= uncertainty <= trust.ok_uncertainty
        if trust.ok_scope_from is not None and scope.of_calls is not None:
            ok &= scope.of_calls >= trust.ok_scope_from
        spans, choices = chunks.call_spans[firsts], probabilities.argmax(axis=1)
        details = probabilities.astype(np.float32), uncertainty, scope.of_calls
        return Events(self.config.labels, spans, choices, confidences, ok, *details)

    def _answer(self, voters: _Fused, inputs: Inputs, calls: Events | None = None) -> Result:
        """The calls vote, if there are any, and otherwise the rows do."""
        trust = self.config.trust
        if calls and calls.probabilities is not None:
            probabilities = vote(calls.probabilities)
            backed = calls.ok[calls.choices == probabilities.argmax()].any()
        else:
            probabilities, backed = (
                temper(vote(voters.probabilities), trust.temperature.get(inputs, 1.0)),
                np.True_,
            )
        weights = voters.weights.mean(axis=0, dtype=float).tolist()
        return Result(
            "ok" if backed and probabilities.max() >= trust.ok_from.get(inputs, 0) else "unsure",
            probabilities=dict(zip(self.config.labels, probabilities.tolist(), strict=True)),
            weights=dict(zip(self.network.names, weights, strict=True)),
            uncertainty=float(voters.uncertainty.mean(dtype=float)),
        )
