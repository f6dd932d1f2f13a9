"""Adapt a model that gives each call one label: its detector, its gate and its classifier."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from uaf.adaptation.detector import DetectorAdapter
from uaf.adaptation.embed import Features, embed
from uaf.adaptation.examples import Example
from uaf.adaptation.kernels import choose_exemplars, likeness, place_exemplars
from uaf.adaptation.ridge import fit_labels
from uaf.adaptation.scoring import Prediction
from uaf.checkpoint.config import Trust
from uaf.checkpoint.store import Checkpoint
from uaf.evaluate.calibration import CalibrationSpec, fit_temperature, ok_confidence
from uaf.nn.adapted import AdaptedClassifier, AdaptedGate, AdapterSpec
from uaf.nn.detector import Detector
from uaf.predict.scope import DETECTOR_LIMIT, LOG_ODDS_LIMIT
from uaf.predict.votes import temper

_MOST_CALLS = 6  # of one example
_TAUGHT_LOG_ODDS = 3  # that a labelled call is lifted to, of having a taught label
_SCOPE_MARGIN = 2  # and by which it must pass the gate
_OK_FROM = 0.75, 0.9  # a few dozen calls can place the confidence for `ok` only between these


class CallAdapter:
    """Hears the examples once, and then fits a model to any of them."""

    def __init__(
        self, base: Checkpoint, examples: Sequence[Example], labels: Sequence[str], cache: Path
    ) -> None:
        self.base, self.labels, config = base, labels, base.config
        self._detector = base.detector and DetectorAdapter(base.detector, config.sound.sample_rate)
        # A false call is the gate's to refuse, where there is one: it can tell more sounds apart.
        self._frames = {
            index: self._detector.frames(each.read(config), bool(each.labels))
            for index, each in enumerate(examples)
            if self._detector and (each.labels or not base.gate)
        }
        heard = embed(
            replace(base, detector=self._fit_detector(range(len(examples)))), examples, cache, _MOST_CALLS
        )
        calls, screening = torch.from_numpy(heard.calls), heard.sound.chunks

        def by_call(values: Tensor) -> Tensor:
            totals = values.new_zeros(int(calls[-1]) + 1, *values.shape[1:]).index_add_(0, calls, values)
            return (totals.movedim(0, -1) / calls.bincount()).movedim(-1, 0)

        with torch.no_grad():
            fused = base.network.eval().fuse(heard.sound.outputs)
        self._example = heard.examples[np.flatnonzero(np.diff(heard.calls, prepend=-1))]
        self._logits = by_call(fused.logits.softmax(dim=1)).clamp_min(1e-12).log()
        self._stream_weights = [
            float(fused.weights[:, base.network.names.index(name)].mean()) for name in heard.features
        ]
        self._features, self._gate_features = (
            {name: by_call(rows) for name, rows in each.items()}
            for each in (heard.features, heard.gate_features)
        )
        numbers = {label: number for number, label in enumerate(labels)}
        self._truth = torch.tensor(
            [numbers.get(min(examples[index].labels, default=""), -1) for index in self._example]
        )
        columns = screening.gate, screening.background, screening.detector
        self._gate_lifts = _gate_lifts(
            base, self._truth >= 0, *(by_call(torch.tensor(each)) for each in columns)
        )

    def fit(self, examples: Sequence[int]) -> Checkpoint:
        rows = torch.from_numpy(np.flatnonzero(np.isin(self._example, examples)))
        calls = rows[self._truth[rows] >= 0]
        taught, truth = self._truth[calls].unique(return_inverse=True)
        chosen, gate = choose_exemplars(truth), self._fit_gate(rows)
        spec = AdapterSpec(
            base_labels=len(self.base.config.labels),
            labels=len(self.labels),
            taught=tuple(taught.tolist()),
            exemplars=len(chosen),
            gate_exemplars=len(gate.lifts) if gate else 0,
        )
        network = AdaptedClassifier(self.base.network, self.base.config.sound, spec)
        features = _take(self._features, calls)
        place_exemplars(network, features, chosen)
        before = network.widened(self._logits[calls])[:, taught]
        share = before.sum(dim=1, keepdim=True)
        owners = self._example[calls.numpy()]
        weights = torch.from_numpy(np.bincount(owners)[owners] ** -0.5)  # one example's calls are much alike
        fitted = fit_labels(
            likeness(network, features, self._stream_weights), chosen, truth, before / share, weights
        )
        temperature = self.base.config.trust.temperature.get("audio", 1.0)  # which the judge will divide by
        network.coefficients, network.bias, network.base_weight = (temperature * each for each in fitted)
        corrected = ~torch.isin(self._logits[calls].argmax(dim=1), taught)
        network.lifts = ((_TAUGHT_LOG_ODDS - share[:, 0].logit(1e-6)).relu() * corrected)[chosen]
        signatures = [rows[:, -network.stream(name).prototypes.shape[1] :] for name, rows in features.items()]
        network.prototypes = functional.one_hot(truth).float().T @ torch.cat(signatures, dim=1)
        config = self.base.config.adapted(spec, self.labels)
        return Checkpoint(config, network, gate or self.base.gate, self._fit_detector(examples))

    def calibrate(self, examples: Sequence[Example], held_out: Sequence[Prediction]) -> Trust:
        """Only ever flatter: the temperature also applies far from these calls, where none was scored."""
        trust, factor, ok_from = self.base.config.trust, 1.0, _OK_FROM[1]
        heard = [
            (predicted.probabilities, self.labels.index(min(example.labels)))
            for example, predicted in zip(examples, held_out, strict=True)
            if example.labels and predicted.probabilities is not None
        ]
        if heard:
            probabilities, truth = map(np.array, zip(*heard, strict=True))
            factor = max(fit_temperature(probabilities, truth), 1)
            confidence, right = (
                temper(probabilities, factor).max(axis=1),
                probabilities.argmax(axis=1) == truth,
            )
            ok_from = float(
                np.clip(ok_confidence(confidence, right, len(self.labels), CalibrationSpec()), *_OK_FROM)
            )
        temperature = round(min(trust.temperature.get("audio", 1.0) * factor, 20), 4)
        changes = {
            "temperature": trust.temperature | {"audio": temperature},
            "ok_from": trust.ok_from | {"audio": ok_from},
        }
        return trust.model_copy(update=changes)

    def _fit_detector(self, examples: Sequence[int]) -> Detector | None:
        frames = [self._frames[each] for each in examples if each in self._frames]
        return self._detector.fit(frames) if self._detector else None

    def _fit_gate(self, rows: Tensor) -> AdaptedGate | None:
        lifts = self._gate_lifts[rows]
        if self.base.gate is None or not lifts.any():
            return None
        chosen = choose_exemplars(lifts.sign())
        gate = AdaptedGate(self.base.gate, self.base.config.sound, len(chosen))
        place_exemplars(gate, _take(self._gate_features, rows), chosen)
        gate.lifts = lifts[chosen]
        return gate


def _take(features: Features, rows: Tensor) -> Features:
    return {name: each[rows] for name, each in features.items()}


def _gate_lifts(base: Checkpoint, real: Tensor, gate: Tensor, background: Tensor, detector: Tensor) -> Tensor:
    """What the gate's log-odds of each call must gain, or lose, for the judge to get it right."""
    threshold = base.config.trust.scope_from
    short = (-LOG_ODDS_LIMIT if threshold is None else threshold) - gate
    if base.detector:
        short -= detector.clamp(-LOG_ODDS_LIMIT, DETECTOR_LIMIT)
    else:
        short = short.maximum(background.logit(1e-6))
    return torch.where(real, (short + _SCOPE_MARGIN).relu(), -(gate + LOG_ODDS_LIMIT).relu())
