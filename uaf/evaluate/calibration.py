"""Fit a model's temperatures and thresholds to predictions on groups that it had not trained on."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field
from scipy.optimize import minimize_scalar

from uaf.checkpoint.config import Trust
from uaf.evaluate.cases import Outcome, by_inputs
from uaf.evaluate.metrics import Array, Predictions
from uaf.predict.decide import temper
from uaf.spec import Spec

_NEVER = 2.0
_LEAST_SUPPORT = 8


class CalibrationSpec(Spec):
    folds: int = Field(default=3, ge=0, le=20)  # 1 is a single validation split; 0 is no calibration
    ok_accuracy: float = Field(default=0.88, gt=0, lt=1)  # how often `ok` answers must be right
    keep: float = Field(default=0.96, gt=0, le=1)  # the share of real calls that the gate must pass
    keep_familiar: float = Field(default=0.995, gt=0, le=1)  # likewise, the distance from the training data
    strictest_scope: float = 1.0  # log-odds: a gate that finds its task easy still allows for new rooms


def calibrate(
    outcomes: Sequence[Outcome], labels: Sequence[str], spec: CalibrationSpec, gated: bool
) -> Trust:
    """`outcomes` come from models with neutral trust."""
    temperature, ok_from, familiar_from, scope_from = {}, {}, {}, None
    for inputs, some in by_inputs([each for each in outcomes if each.result.probabilities]).items():
        predictions = Predictions.of(some, labels)
        temperature[inputs] = round(fit_temperature(predictions.probabilities, predictions.truth), 4)
        confidence = temper(predictions.probabilities, temperature[inputs]).max(axis=1)
        floor = 0.5 + 0.4 / len(labels)
        ok_from[inputs] = round(max(ok_threshold(confidence, predictions.right, spec.ok_accuracy), floor), 4)
        if inputs != "audio+photo" and gated:
            familiar_from[inputs] = _lowest(
                [each.result.familiarity for each in some], spec.keep_familiar, 0.03
            )
        if inputs == "audio" and gated:
            scope_from = min(
                _lowest([each.result.scope for each in some], spec.keep, 0), spec.strictest_scope
            )
    return Trust(temperature=temperature, ok_from=ok_from, scope_from=scope_from, familiar_from=familiar_from)


def fit_temperature(probabilities: Array, truth: Array) -> float:
    """So that the top probability is the chance of being right, which is what users read it as.

    A mild pull towards 1 keeps a few easy cases from making a model certain.
    """
    right = probabilities.argmax(axis=1) == truth

    def loss(log_temperature: float) -> float:
        confidence = temper(probabilities, np.exp(log_temperature)).max(axis=1)
        return float(
            -np.log(np.where(right, confidence, 1 - confidence) + 1e-9).sum() + 2 * log_temperature**2
        )

    return float(np.exp(minimize_scalar(loss, bounds=(-2, 2.5), method="bounded").x))


def ok_threshold(confidence: Array, right: Array, accuracy: float) -> float:
    """The lowest confidence from which answers are right often enough. If none is, no answer is `ok`."""
    order = np.argsort(-confidence)
    counts = np.arange(1, len(order) + 1)
    good = (right[order].cumsum() / counts >= accuracy) & (counts >= _LEAST_SUPPORT)
    return float(confidence[order][good][-1]) if good.any() else _NEVER


def _lowest(values: Sequence[float | None], keep: float, margin: float) -> float:
    return round(float(np.quantile(np.array(values, float), 1 - keep)) - margin, 4)
