"""Whether adapting helped, on examples that each model was not fitted to, and what to label next."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from uaf.adaptation.examples import Example
from uaf.adaptation.scoring import Prediction
from uaf.data.rows import listed

Marks = NDArray[np.bool_]
Counts = NDArray[np.intp]
_DRAWS = 1_000
_ENOUGH = 10  # examples of a label
_SHOWN = 20  # labels
_HELD_OUT = {
    "group": "its group (animal, pen or site).",
    "recording": "its recording. Expect less on other animals.",
    "stretch": "it, but was to other calls of its recording. Expect less on other recordings.",
}


@dataclass(frozen=True)
class Tally:
    """Of so many cases, how many came out right before and after."""

    cases: int
    before: int
    after: int


@dataclass(frozen=True)
class Comparison:
    metric: str
    before: float
    after: float
    interval: tuple[float, float]  # of the gain, at 95%
    held_out_by: str
    labels: dict[str, Tally]  # the examples of each label that were given it
    found: Tally  # the labelled examples that were given any label
    refused: Tally  # the examples without a call that were given none
    confused: dict[str, str]  # the label that each is now most often taken for

    @property
    def helped(self) -> bool | None:
        """None where the interval leaves it open."""
        return True if self.interval[0] > 0 else False if self.interval[1] < 0 else None

    def verdict(self) -> str:
        opening = {
            True: "It helped",
            False: "It did harm, so keep the base model",
            None: "It is not clear that it helped",
        }
        low, high = (f"{100 * each:+.0f}" for each in self.interval)
        return (
            f"{opening[self.helped]}: {self.metric} went from {self.before:.0%} to {self.after:.0%} (95% "
            f"interval of the gain: {low} to {high} points), on {self.found.cases} labelled examples. "
            f"Each was scored by a model that was not fitted to {_HELD_OUT[self.held_out_by]}"
        )

    def table(self) -> list[str]:
        commonest = sorted(self.labels, key=lambda label: -self.labels[label].cases)[:_SHOWN]
        rows = [(label, self.labels[label]) for label in sorted(commonest)]
        rows += [("(calls found)", self.found), ("(not a call)", self.refused)]
        width = max(len(name) for name, _ in rows)
        return [f"  {'':<{width}}  examples  right before  right after"] + [
            f"  {name:<{width}}  {each.cases:>8}  {each.before:>12}  {each.after:>11}"
            for name, each in rows
            if each.cases
        ]


def compare(
    examples: Sequence[Example],
    before: Sequence[Prediction],
    after: Sequence[Prediction],
    units: Counts,
    held_out_by: str,
    several: bool,
) -> Comparison | None:
    """With `several` labels to an example, the metric is micro-F1. None if too little was held out."""
    units = np.unique(units, return_inverse=True)[1]
    real = np.array([bool(example.labels) for example in examples], bool)
    if len(set(units[real])) < 2:
        return None
    labels = sorted({label for example in examples for label in example.labels})
    truth = np.array([[label in example.labels for label in labels] for example in examples])
    hits = [
        truth & [[label in predicted.labels for label in labels] for predicted in each]
        for each in (before, after)
    ]
    false = [
        np.array([len(_false(*pair)) for pair in zip(examples, each, strict=True)])
        for each in (before, after)
    ]
    first, second, interval = _scores(truth, np.array(hits), np.array(false) if several else None, units)
    given = [np.array([bool(predicted.labels) for predicted in each]) for each in (before, after)]
    mistaken = Counter(
        (label, other)
        for example, predicted in zip(examples, after, strict=True)
        for label in sorted(example.labels.difference(predicted.labels))
        for other in sorted(_false(example, predicted))
    )
    return Comparison(
        "micro-F1" if several else "balanced accuracy",
        first,
        second,
        interval,
        held_out_by,
        {
            label: _tally(truth[:, column], *(each[:, column] for each in hits))
            for column, label in enumerate(labels)
        },
        _tally(real, *given),
        _tally(~real, *(each == 0 for each in false)),
        dict(pair for pair, _ in reversed(mistaken.most_common())),
    )


def _scores(
    truth: Marks, hits: Marks, false: Counts | None, units: Counts
) -> tuple[float, float, tuple[float, float]]:
    """Before, after, and the interval of the gain from a Bayesian bootstrap of whole units.

    Each draw has two more examples, which only one of the models gets right: so luck is never certainty.
    """
    rng, count, labels = np.random.default_rng(0), units.max() + 1, truth.shape[1]
    weights = np.vstack([np.ones(len(units)), rng.exponential(size=(_DRAWS, count))[:, units]])
    unseen = np.hstack([np.zeros((2, 1)), rng.exponential(size=(2, _DRAWS))])[..., None] / labels
    support, right = weights @ truth + unseen.sum(axis=0), weights @ hits + unseen
    if false is None:
        before, after = (right / support).mean(axis=2)
    else:
        before, after = 2 * right.sum(axis=2) / (support.sum(axis=1) + right.sum(axis=2) + false @ weights.T)
    gain, draws = float(after[0] - before[0]), (after - before)[1:]
    widening = stdtrit(count - 1, 0.975) / 1.96 * np.sqrt((count + 1) / count)  # where units are few
    low, high = (
        (draws.mean() + widening * (np.quantile(draws, [0.025, 0.975]) - draws.mean())).clip(-1, 1).tolist()
    )
    return float(before[0]), float(after[0]), (min(low, gain), max(high, gain))


def advise(examples: Sequence[Example], unscored: frozenset[str], comparison: Comparison | None) -> list[str]:
    """What to label next, the most useful first."""
    counts = Counter(label for example in examples for label in example.labels)
    few = [f"{label} (has {count})" for label, count in reversed(counts.most_common()) if count < _ENOUGH]
    advice = [f"More calls of {listed(few, 6)}: a label needs about {_ENOUGH}."] * bool(few)
    if unscored:
        advice.append(
            f"Calls of {listed(sorted(unscored), 6)} from a second place, so that they can be scored."
        )
    if len(counts) == 1:
        advice.append(f"Calls that are not {min(counts)}, so that the model learns where that label ends.")
    if comparison is None:
        return advice
    label, tally = min(comparison.labels.items(), key=lambda each: (each[1].after + 1) / (each[1].cases + 1))
    if tally.after < tally.cases:
        rival = (
            f", and of {comparison.confused[label]}, which it is taken for"
            if label in comparison.confused
            else ""
        )
        advice.append(f"Calls of {label}, of which {tally.after} in {tally.cases} are right{rival}.")
    if comparison.found.after < 0.9 * comparison.found.cases:
        advice.append("Missed calls, in whole minutes: over a tenth of the calls are still not found.")
    if comparison.refused.after < 0.9 * comparison.refused.cases:
        advice.append("More false calls, as 'not a call': over a tenth of them still get a label.")
    return advice or ["Calls from other animals, places and days: those that were held out are all right."]


def _false(example: Example, predicted: Prediction) -> frozenset[str]:
    wrong = frozenset(predicted.labels) - example.labels
    return wrong if example.denied is None else wrong & example.denied


def _tally(cases: Marks, before: Marks, after: Marks) -> Tally:
    return Tally(int(cases.sum()), int(before[cases].sum()), int(after[cases].sum()))
