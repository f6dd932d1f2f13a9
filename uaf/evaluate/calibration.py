"""Fit a model's temperatures and thresholds to predictions on groups that it had not trained on."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.optimize import minimize_scalar

from uaf.checkpoint.config import Config, Trust
from uaf.evaluate.cases import Outcome, by_inputs
from uaf.evaluate.metrics import Array, Predictions
from uaf.predict.votes import temper
from uaf.signal.acoustics import Share
from uaf.spec import Spec

_NEVER = 2.0
_LEAST_SUPPORT = 8


class CalibrationSpec(Spec):
    folds: int = Field(default=3, ge=0, le=20)  # 1 is a single validation split; 0 is no calibration
    strata: Literal["label", "site"] = "label"  # what the folds are balanced for
    ok_accuracy: float = Field(default=0.88, gt=0, lt=1)  # how often `ok` answers must be right
    keep: float = Field(default=0.96, gt=0, le=1)  # the share of real calls that the gate must pass
    keep_familiar: float = Field(default=0.995, gt=0, le=1)  # likewise, the distance from the training data
    strictest_scope: float = 1.0  # log-odds: a gate that finds its task easy still allows for new rooms
    ok_scope_margin: float = Field(default=1, ge=0)  # a call that passes by less may not be one: never `ok`
    # For a species model: the shares of other species that may be `ok` and that must be called another...
    unknown_ok: dict[Literal["audio", "photo"], Share] = {"audio": 0.065, "photo": 0.035}
    unknown_told: dict[Literal["audio", "photo"], Share] = {"audio": 0.62, "photo": 0.88}
    known_lost: Share = 0.1  # ...unless more of its own would be
    false_disagreement: Share = 0.07  # of the sounds and photos of one species


def calibrate(outcomes: Sequence[Outcome], config: Config, spec: CalibrationSpec, gated: bool) -> Trust:
    """`outcomes` come from models with neutral trust."""
    temperature, ok_from, familiar_from, scope_from = {}, {}, {}, None
    for inputs, some in by_inputs([each for each in outcomes if each.result.probabilities]).items():
        predictions = Predictions.of(some, config.labels)
        temperature[inputs] = round(fit_temperature(predictions.probabilities, predictions.truth), 4)
        confidence = temper(predictions.probabilities, temperature[inputs]).max(axis=1)
        ok_from[inputs] = ok_confidence(confidence, predictions.right, len(config.labels), spec)
        detected = inputs == "audio" and config.detector
        if inputs != "audio+photo" and gated and not detected:
            familiar_from[inputs] = _lowest(
                [each.result.familiarity for each in some], spec.keep_familiar, 0.03
            )
        if inputs == "audio" and gated:
            scope_from = min(
                _lowest([each.result.scope for each in some], spec.keep, 0), spec.strictest_scope
            )
    return Trust(temperature=temperature, ok_from=ok_from, scope_from=scope_from, familiar_from=familiar_from)


def fit_temperature(probabilities: Array, truth: Array) -> float:
    """So that the top probability is the chance of being right, which is what users read it as."""
    right = probabilities.argmax(axis=1) == truth

    def loss(log_temperature: float) -> float:
        confidence = temper(probabilities, np.exp(log_temperature)).max(axis=1)
        return confidence_loss(confidence, right, log_temperature)

    return float(np.exp(minimize_scalar(loss, bounds=(-2, 2.5), method="bounded").x))


def confidence_loss(confidence: Array, right: Array, settings: Array | float) -> float:
    """Log loss. A mild pull of the settings towards 0 keeps a few easy cases from making a model certain."""
    return float(
        -np.log(np.where(right, confidence, 1 - confidence) + 1e-9).sum() + 2 * np.square(settings).sum()
    )


def ok_confidence(confidence: Array, right: Array, classes: int, spec: CalibrationSpec) -> float:
    return round(max(ok_threshold(confidence, right, spec.ok_accuracy), 0.5 + 0.4 / classes), 4)


def ok_threshold(confidence: Array, right: Array, accuracy: float) -> float:
    """The lowest confidence from which answers are right often enough. If none is, no answer is `ok`."""
    order = np.argsort(-confidence)
    counts = np.arange(1, len(order) + 1)
    good = (right[order].cumsum() / counts >= accuracy) & (counts >= _LEAST_SUPPORT)
    if not good.any():
        return _NEVER
    lowest = float(confidence[order][good][-1])
    return (
        min(lowest, accuracy) if good[-1] else lowest
    )  # where all will do, the least sure of them is no limit


def _lowest(values: Sequence[float | None], keep: float, margin: float) -> float:
    """A sound that the detector took for no call has no score that a threshold could let pass."""
    scores = [value for value in values if value is not None and np.isfinite(value)]
    return round(float(np.quantile(scores or [0], 1 - keep)) - margin, 4)
