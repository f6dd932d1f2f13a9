"""All the figures for one model and one kind of input, ready for JSON."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import mannwhitneyu

from uaf.data.rows import Row
from uaf.evaluate.cases import Outcome
from uaf.evaluate.metrics import (
    Array,
    Predictions,
    choice_scores,
    headline,
    intervals,
    per_class,
    reliability,
)

_MISTAKES = 20
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


def describe(outcomes: Sequence[Outcome], labels: Sequence[str], reference: Sequence[Row]) -> dict[str, Any]:
    """`reference` holds the rows that the baselines learn from."""
    predictions = Predictions.of(outcomes, labels)
    classes, sites = len(predictions.labels), np.array([each.row.site for each in outcomes])
    guesses = _baseline_guesses(predictions, sites, reference)
    counts = np.zeros((classes, classes + 1), int)
    np.add.at(counts, (predictions.truth, predictions.guess), 1)

    def baselines(mask: Array) -> dict[str, dict[str, float]]:
        return {
            name: choice_scores(predictions.truth[mask], guess[mask], classes)
            for name, guess in guesses.items()
        }

    return {
        "inputs": outcomes[0].inputs,
        "made_up_pairs": any(each.made_up for each in outcomes),
        "cases": len(outcomes),
        "groups": int(predictions.groups.max() + 1),
        "statuses": dict(Counter(predictions.status.tolist())),
        "scores": headline(predictions),
        "intervals": intervals(predictions),
        "baselines": baselines(np.ones(len(outcomes), bool)),
        "classes": _classes(predictions, guesses),
        "confusion": {"labels": predictions.labels, "counts": counts.tolist()},
        "reliability": reliability(predictions),
        "uncertainty": _uncertainty(predictions),
        "coverage": _coverage(predictions),
        "noise": {},
        "annotated": None,
        "scenes": [],
        "sites": [
            {"site": site, "cases": int(mask.sum()), "baselines": baselines(mask)}
            | {"scores": choice_scores(predictions.truth[mask], predictions.guess[mask], classes)}
            for site in sorted(set(sites.tolist()) - {""})
            for mask in [sites == site]
        ],
        "mistakes": _mistakes(predictions, outcomes),
    }


def _baseline_guesses(predictions: Predictions, sites: Array, reference: Sequence[Row]) -> dict[str, Array]:
    """What one can guess without listening: the commonest label, overall or at the site."""
    by_site: dict[str, Counter[int]] = defaultdict(Counter)
    for row in reference:
        by_site[row.site][
            predictions.labels.index(row.label)
            if row.label in predictions.labels
            else len(predictions.labels)
        ] += 1
    commonest = sum(by_site.values(), Counter[int]()).most_common(1)[0][0]
    guesses = {"majority class": np.full(len(sites), commonest)}
    if any(sites):
        usual = {site: counts.most_common(1)[0][0] for site, counts in by_site.items()}
        guesses["site alone"] = np.array([usual.get(site, commonest) for site in sites])
    return guesses


def _classes(predictions: Predictions, guesses: dict[str, Array]) -> list[dict[str, Any]]:
    own = per_class(predictions.truth, predictions.guess, len(predictions.labels))
    others = {
        name: per_class(predictions.truth, guess, len(predictions.labels))["f1"]
        for name, guess in guesses.items()
    }
    return [
        {"label": label, **{name: float(values[index]) for name, values in own.items()}}
        | {"baseline_f1": {name: float(values[index]) for name, values in others.items()}}
        | {
            "confidence_quantiles": np.quantile(
                predictions.confidence[predictions.truth == index], _QUANTILES
            ).tolist()
        }
        for index, label in enumerate(predictions.labels)
        if own["support"][index]
    ]


def _uncertainty(predictions: Predictions) -> dict[str, Any]:
    known = np.isfinite(predictions.uncertainty)
    sigmas = {
        "right": predictions.uncertainty[known & predictions.right],
        "wrong": predictions.uncertainty[known & ~predictions.right],
    }
    quantiles = {name: np.quantile(each, _QUANTILES).tolist() for name, each in sigmas.items() if len(each)}
    test = mannwhitneyu(sigmas["wrong"], sigmas["right"]) if len(quantiles) == 2 else None
    return {"quantiles": quantiles, "mann_whitney_p": float(test.pvalue) if test else None}


def _coverage(predictions: Predictions) -> list[dict[str, float]]:
    right = predictions.right[np.argsort(-predictions.confidence, kind="stable")]
    counts = np.unique(np.ceil(np.linspace(0.05, 1, 20) * len(right)).astype(int))
    return [
        {"coverage": int(count) / len(right), "accuracy": float(right[:count].mean())} for count in counts
    ]


def _mistakes(predictions: Predictions, outcomes: Sequence[Outcome]) -> list[dict[str, Any]]:
    """The most confident wrong answers, each file once."""
    worst: dict[Row, dict[str, Any]] = {}
    for index in np.argsort(-predictions.confidence, kind="stable"):
        row, result = outcomes[index].row, outcomes[index].result
        if not predictions.right[index] and len(worst) < _MISTAKES:
            found = {
                "file": row.name,
                "origin": row.origin,
                "truth": row.label,
                "guess": result.guess,
                "status": result.status,
            }
            worst.setdefault(row, found | {"confidence": float(predictions.confidence[index])})
    return list(worst.values())
