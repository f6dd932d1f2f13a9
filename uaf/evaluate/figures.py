"""All the figures for one model and one kind of input, ready for JSON."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import mannwhitneyu

from uaf.data.rows import Row
from uaf.evaluate.cases import Outcome
from uaf.evaluate.metrics import Array, Sheet, choice_scores, headline, intervals, per_class, reliability

_MISTAKES = 20
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


def describe(outcomes: Sequence[Outcome], labels: Sequence[str], reference: Sequence[Row]) -> dict[str, Any]:
    """`reference` holds the rows that the baselines learn from."""
    sheet = Sheet.of(outcomes, labels)
    classes, sites = len(sheet.labels), np.array([each.row.site for each in outcomes])
    guesses = _baseline_guesses(sheet, sites, reference)
    counts = np.zeros((classes, classes + 1), int)
    np.add.at(counts, (sheet.truth, sheet.guess), 1)

    def baselines(mask: Array) -> dict[str, dict[str, float]]:
        return {
            name: choice_scores(sheet.truth[mask], guess[mask], classes) for name, guess in guesses.items()
        }

    return {
        "inputs": outcomes[0].inputs,
        "made_up_pairs": any(each.made_up for each in outcomes),
        "cases": len(outcomes),
        "groups": int(sheet.groups.max() + 1),
        "statuses": dict(Counter(sheet.status.tolist())),
        "scores": headline(sheet),
        "intervals": intervals(sheet),
        "baselines": baselines(np.ones(len(outcomes), bool)),
        "classes": _classes(sheet, guesses),
        "confusion": {"labels": sheet.labels, "counts": counts.tolist()},
        "reliability": reliability(sheet),
        "uncertainty": _uncertainty(sheet),
        "coverage": _coverage(sheet),
        "noise": {},
        "sites": [
            {"site": site, "cases": int(mask.sum()), "baselines": baselines(mask)}
            | {"scores": choice_scores(sheet.truth[mask], sheet.guess[mask], classes)}
            for site in sorted(set(sites.tolist()) - {""})
            for mask in [sites == site]
        ],
        "mistakes": _mistakes(sheet, outcomes),
    }


def _baseline_guesses(sheet: Sheet, sites: Array, reference: Sequence[Row]) -> dict[str, Array]:
    """What one can guess without listening: the commonest label, overall or at the site."""
    by_site: dict[str, Counter[int]] = defaultdict(Counter)
    for row in reference:
        by_site[row.site][
            sheet.labels.index(row.label) if row.label in sheet.labels else len(sheet.labels)
        ] += 1
    commonest = sum(by_site.values(), Counter[int]()).most_common(1)[0][0]
    guesses = {"majority class": np.full(len(sites), commonest)}
    if any(sites):
        usual = {site: counts.most_common(1)[0][0] for site, counts in by_site.items()}
        guesses["site alone"] = np.array([usual.get(site, commonest) for site in sites])
    return guesses


def _classes(sheet: Sheet, guesses: dict[str, Array]) -> list[dict[str, Any]]:
    own = per_class(sheet.truth, sheet.guess, len(sheet.labels))
    others = {name: per_class(sheet.truth, guess, len(sheet.labels))["f1"] for name, guess in guesses.items()}
    return [
        {"label": label, **{name: float(values[index]) for name, values in own.items()}}
        | {"baseline_f1": {name: float(values[index]) for name, values in others.items()}}
        | {"confidence_quantiles": np.quantile(sheet.confidence[sheet.truth == index], _QUANTILES).tolist()}
        for index, label in enumerate(sheet.labels)
        if own["support"][index]
    ]


def _uncertainty(sheet: Sheet) -> dict[str, Any]:
    known = np.isfinite(sheet.uncertainty)
    sigmas = {
        "right": sheet.uncertainty[known & sheet.right],
        "wrong": sheet.uncertainty[known & ~sheet.right],
    }
    quantiles = {name: np.quantile(each, _QUANTILES).tolist() for name, each in sigmas.items() if len(each)}
    test = mannwhitneyu(sigmas["wrong"], sigmas["right"]) if len(quantiles) == 2 else None
    return {"quantiles": quantiles, "mann_whitney_p": float(test.pvalue) if test else None}


def _coverage(sheet: Sheet) -> list[dict[str, float]]:
    right = sheet.right[np.argsort(-sheet.confidence, kind="stable")]
    counts = np.unique(np.ceil(np.linspace(0.05, 1, 20) * len(right)).astype(int))
    return [
        {"coverage": int(count) / len(right), "accuracy": float(right[:count].mean())} for count in counts
    ]


def _mistakes(sheet: Sheet, outcomes: Sequence[Outcome]) -> list[dict[str, Any]]:
    """The most confident wrong answers, each file once."""
    worst: dict[Row, dict[str, Any]] = {}
    for index in np.argsort(-sheet.confidence, kind="stable"):
        row, result = outcomes[index].row, outcomes[index].result
        if not sheet.right[index] and len(worst) < _MISTAKES:
            found = {"file": row.name, "truth": row.label, "guess": result.guess, "status": result.status}
            worst.setdefault(row, found | {"confidence": float(sheet.confidence[index])})
    return list(worst.values())
