"""Evidence to an answer: fuse, let the chunks vote, calibrate, and decide whether to answer at all."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from uaf.checkpoint.config import Config, Inputs, Trust
from uaf.nn.fusion import StreamOutput
from uaf.nn.network import Network
from uaf.parallel import one_thread
from uaf.predict.combine import combine
from uaf.predict.events import Events
from uaf.predict.evidence import EncodedPhoto, Evidence, Screening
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

    def take(self, rows: slice | NDArray[np.bool_]) -> "_Fused":
        return _Fused._make(column[rows] for column in self)


class _FusedSound(NamedTuple):
    chunks: Screening
    alone: _Fused
    with_photo: _Fused | None

    def take(self, rows: slice) -> "_FusedSound":
        with_photo = self.with_photo.take(rows) if self.with_photo else None
        return _FusedSound(self.chunks.take(rows), self.alone.take(rows), with_photo)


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
        photo = self._from_photo(evidence.photo, evidence.location) if evidence.photo else None
        if evidence.sound is None:
            return photo or Result("no_call")
        return self._from_chunks(self._fuse_sound(evidence), photo)

    @torch.inference_mode()
    def decide_each(self, evidence: Evidence, recordings: Sequence[slice]) -> list[Result]:
        """The answer for each of the recordings whose chunks share this evidence. They are fused at once."""
        heard, seen = self._fuse_sound(evidence), evidence.photo
        return [
            self._from_chunks(
                heard.take(rows) if heard and rows.stop > rows.start else None,
                self._from_photo(seen, evidence.location) if seen else None,
            )
            for rows in recordings
        ]

    def _from_photo(self, seen: EncodedPhoto, location: dict[str, StreamOutput]) -> Result:
        photo = self._answer(self._fuse(seen.outputs | location), "photo")
        photo.familiarity = seen.familiarity
        if seen.familiarity < self.config.trust.familiar_from.get("photo", -math.inf):
            photo.status = "out_of_scope"
        return photo

    def _fuse_sound(self, evidence: Evidence) -> _FusedSound | None:
        screened, alone, with_photo = [], [], []
        for run in evidence.sound or ():
            screened.append(run.chunks)
            alone.append(self._fuse(run.outputs | evidence.location))
            if evidence.photo:
                with_photo.append(self._fuse(run.outputs | evidence.photo.outputs | evidence.location))
        if not screened:
            return None
        both = _Fused.join(with_photo) if with_photo else None
        return _FusedSound(Screening.join(screened), _Fused.join(alone), both)

    def _from_chunks(self, heard: _FusedSound | None, photo: Result | None) -> Result:
        sound, both = Result("no_call"), None
        scope_of = scope_by_call if self.config.detector else scope_by_recording
        if heard and (scope := scope_of(heard.chunks, self.config.trust)):
            sound = self._from_sound(heard.alone, "audio", heard.chunks, scope)
            if heard.with_photo:
                both = self._from_sound(heard.with_photo, "audio+photo", heard.chunks, scope)
        return sound if photo is None else combine(self.config, sound, photo, both)

    @one_thread()
    def _fuse(self, outputs: dict[str, StreamOutput]) -> _Fused:
        logits, *rest = self.network.fuse(outputs)
        return _Fused(*(each.cpu().numpy() for each in (logits.softmax(1), *rest)))

    def _from_sound(self, fused: _Fused, inputs: Inputs, chunks: Screening, scope: Scope) -> Result:
        labels, trust, voted = self.config.labels, self.config.trust, scope.voted
        each = temper(fused.probabilities, temperatures(trust, inputs, fused.uncertainty)).astype(np.float32)
        votes = Votes(
            labels, self.network.names, chunks.spans, each.argmax(1), each.max(1), fused.weights, voted
        )
        voters = fused.take(voted)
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
