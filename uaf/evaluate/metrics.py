"""Scores of forced choices, so that refusing to answer can never raise one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from uaf.evaluate.cases import Outcome

BINS = 10
_RESAMPLES = 1_000
Array = NDArray[Any]


@dataclass(frozen=True)
class Predictions:
    """Outcomes as arrays. A row with no call has uniform probabilities and the extra, always wrong, guess."""

    labels: list[str]
    truth: Array
    guess: Array
    probabilities: Array
    uncertainty: Array
    status: Array
    groups: Array

    @classmethod
    def of(cls, outcomes: Sequence[Outcome], known: Sequence[str]) -> "Predictions":
        labels = [*known, *sorted({each.row.label for each in outcomes} - set(known))]
        index = {label: position for position, label in enumerate(labels)}
        probabilities = np.zeros((len(outcomes), len(labels)))
        for line, each in zip(probabilities, outcomes, strict=True):
            line[: len(known)] = list((each.result.probabilities or {"": 1 / len(known)}).values())
        return cls(
            labels,
            np.array([index[each.row.label] for each in outcomes]),
            np.array([index.get(each.result.guess or "", len(labels)) for each in outcomes]),
            probabilities,
            np.array([each.result.uncertainty for each in outcomes], float),
            np.array([each.result.status for each in outcomes]),
            np.unique([each.row.group for each in outcomes], return_inverse=True)[1],
        )

    @property
    def right(self) -> Array:
        return self.truth == self.guess

    @property
    def confidence(self) -> Array:
        return self.probabilities.max(axis=1)


def per_class(truth: Array, guess: Array, classes: int, weights: Array | None = None) -> dict[str, Array]:
    def count(values: Array, mask: Array | bool = True) -> Array:
        return np.bincount(
            values, np.ones(len(values)) * mask * (1 if weights is None else weights), classes + 1
        )[:classes]

    hits, support, claimed = count(truth, truth == guess), count(truth), count(guess)
    return {
        "support": support,
        "precision": hits / np.maximum(claimed, 1),
        "recall": hits / np.maximum(support, 1),
        "f1": 2 * hits / np.maximum(support + claimed, 1),
    }


def choice_scores(truth: Array, guess: Array, classes: int, weights: Array | None = None) -> dict[str, float]:
    """Macro averages are over the classes that are present."""
    each = per_class(truth, guess, classes, weights)
    present = each["support"] > 0
    return {
        "accuracy": float(np.average(truth == guess, weights=weights)),
        "macro_f1": float(each["f1"][present].mean()),
        "balanced_accuracy": float(each["recall"][present].mean()),
        "macro_precision": float(each["precision"][present].mean()),
    }


def intervals(predictions: Predictions) -> dict[str, list[float]]:
    """95% intervals from resampling whole groups, since one animal's calls are not independent."""
    count, rng = predictions.groups.max() + 1, np.random.default_rng(0)
    if count < 2:
        return {}
    draws = (np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES))
    scores = [
        choice_scores(predictions.truth, predictions.guess, len(predictions.labels), draw[predictions.groups])
        for draw in draws
    ]
    return {name: np.quantile([each[name] for each in scores], [0.025, 0.975]).tolist() for name in scores[0]}


def reliability(predictions: Predictions) -> list[dict[str, float]]:
    bins = np.minimum((predictions.confidence * BINS).astype(int), BINS - 1)
    return [
        {
            "confidence": float(predictions.confidence[bins == each].mean()),
            "accuracy": float(predictions.right[bins == each].mean()),
            "count": int((bins == each).sum()),
        }
        for each in np.unique(bins)
    ]


def headline(predictions: Predictions) -> dict[str, float | None]:
    """Every single-number score. One that the data cannot give is None."""
    ok, scored = predictions.status == "ok", np.isfinite(predictions.uncertainty)
    truths = np.eye(len(predictions.labels))[predictions.truth]
    areas = [
        _auroc(truths[:, each] > 0, predictions.probabilities[:, each])
        for each in np.unique(predictions.truth)
    ]
    gaps = [abs(each["accuracy"] - each["confidence"]) * each["count"] for each in reliability(predictions)]
    return {
        **choice_scores(predictions.truth, predictions.guess, len(predictions.labels)),
        "macro_auc": None if None in areas else float(np.mean(np.array(areas, float))),
        "ece": sum(gaps) / len(predictions.truth),
        "brier": float(np.square(predictions.probabilities - truths).sum(axis=1).mean()),
        "uncertainty_auroc": _auroc(~predictions.right[scored], predictions.uncertainty[scored]),
        "answered": float((ok | (predictions.status == "unsure")).mean()),
        "ok_share": float(ok.mean()),
        "ok_accuracy": float(predictions.right[ok].mean()) if ok.any() else None,
    }


def _auroc(positive: Array, scores: Array) -> float | None:
    return float(roc_auc_score(positive, scores)) if 0 < positive.sum() < len(positive) else None
