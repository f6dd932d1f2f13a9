"""For a model with a detector: calibrate each call's confidence on clean and degraded calls alike."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from uaf.checkpoint.config import Trust
from uaf.evaluate.calibration import CalibrationSpec, confidence_loss, ok_confidence
from uaf.evaluate.detection import KnownCall, match
from uaf.evaluate.metrics import Array
from uaf.predict.decide import temperatures
from uaf.predict.result import Result
from uaf.predict.votes import temper

_USUALLY = 0.995  # the share of calls in scenes whose uncertainty allows an `ok`


class JudgedCall(NamedTuple):
    """What a model with neutral trust made of a call from a group that it had not trained on."""

    probabilities: Array
    uncertainty: float
    scope: float
    right: bool


def judged_calls(result: Result, truth: str | Sequence[KnownCall]) -> Iterator[JudgedCall]:
    """`truth` is the label of the whole recording, or the calls that it holds."""
    if (found := result.found) is None:
        return
    assert found.probabilities is not None and found.uncertainties is not None and found.scopes is not None
    if isinstance(truth, str):
        labels = dict.fromkeys(range(len(found.spans)), truth)
    else:
        labels = {event: truth[call].label for call, event in match(result.events, truth).items()}
    for event, label in labels.items():
        right = found.labels[found.choices[event]] == label
        yield JudgedCall(found.probabilities[event], found.uncertainties[event], found.scopes[event], right)


def calibrate_calls(
    trust: Trust,
    clean: Sequence[JudgedCall],
    in_scenes: Sequence[JudgedCall],
    drowned: Sequence[JudgedCall],
    spec: CalibrationSpec,
) -> Trust:
    """`trust` holds the scope threshold already. `ok` must be right often enough with and without noise."""
    lowest = -np.inf if trust.scope_from is None else trust.scope_from
    clean, in_scenes, drowned = (
        [call for call in some if call.scope > lowest] for some in (clean, in_scenes, drowned)
    )
    if not clean:
        return trust
    everything = _columns([*clean, *in_scenes, *drowned])
    usual = float(np.median([call.uncertainty for call in clean]))

    def with_temperature(log_temperature: float, power: float) -> Trust:
        temperature = trust.temperature | {"audio": float(np.exp(log_temperature))}
        return trust.model_copy(
            update={
                "temperature": temperature,
                "usual_uncertainty": max(usual, 1e-3),
                "uncertainty_power": float(power),
            }
        )

    def loss(values: Array) -> float:
        return confidence_loss(_confidence(with_temperature(*values), everything), everything[-1], values)

    fitted = with_temperature(*minimize(loss, [0, 0.1], bounds=[(-2, 2.5), (0, 4)]).x.round(4))
    ok_uncertainty = float(np.quantile([call.uncertainty for call in (*clean, *in_scenes)], _USUALLY))
    margin = lowest + spec.ok_scope_margin
    candidates = [
        [call for call in some if call.scope >= margin and call.uncertainty <= ok_uncertainty] or some
        for some in filter(None, (clean, in_scenes))
    ]
    classes = len(clean[0].probabilities)
    ok_from = max(
        ok_confidence(_confidence(fitted, columns), columns[-1], classes, spec)
        for columns in map(_columns, candidates)
    )
    changes = {
        "ok_from": trust.ok_from | {"audio": ok_from},
        "ok_uncertainty": ok_uncertainty,
        "ok_scope_from": None if trust.scope_from is None else margin,
    }
    return fitted.model_copy(update=changes)


def _columns(calls: Iterable[JudgedCall]) -> list[Array]:
    return [np.array(column) for column in zip(*calls, strict=True)]


def _confidence(trust: Trust, columns: list[Array]) -> Array:
    return temper(columns[0], temperatures(trust, "audio", columns[1])).max(axis=1)
