"""Hold examples out, and hear what a model says of them."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from uaf.adaptation.examples import Example
from uaf.data.splits import group_folds
from uaf.predict.evidence import Evidence
from uaf.predict.model import Model

_FOLDS, _STRETCHES = 5, 10
_LEAST_UNITS = 4
_LEAST_SCORED = 0.8  # the share of calls whose label must also be found in another unit


@dataclass(frozen=True)
class Prediction:
    """The labels that a model gave an example's own part, with the confidence of each."""

    labels: dict[str, float]
    probabilities: NDArray[np.floating] | None = None  # of every label, where the model gives only one


@dataclass(frozen=True)
class HeldOut:
    """`units` numbers what each example is held out with. A label of one unit cannot be scored."""

    by: str
    units: NDArray[np.intp]
    folds: list[list[int]]
    unscored: frozenset[str]


def hold_out(examples: Sequence[Example], grouped: bool) -> HeldOut:
    """By group if the labels recur in several, or else by recording, or else by stretch of a recording."""
    recordings = [str(example.clip.path) for example in examples]
    ways = {"group": [example.row.group for example in examples]} if grouped else {}
    ways |= {"recording": recordings}
    if len(set(recordings)) < len(examples):
        ways |= {"stretch": _stretches(examples)}
    by = next((way for way, keys in ways.items() if _will_do(examples, keys)), list(ways)[-1])
    rows = [replace(example.row, group=key) for example, key in zip(examples, ways[by], strict=True)]
    labelled = {index for index, example in enumerate(examples) if example.labels}
    folds = [held for held in group_folds(rows, _FOLDS) if labelled.difference(held)]
    return HeldOut(by, np.unique(ways[by], return_inverse=True)[1], folds, _in_one_unit(examples, ways[by]))


def _stretches(examples: Sequence[Example]) -> list[str]:
    times = defaultdict(list)
    for example in sorted(examples, key=lambda each: each.clip.start):
        times[example.clip.path].append(example.clip.start)
    clips = (example.clip for example in examples)
    return [
        f"{clip.path} {bisect_left(times[clip.path], clip.start) * _STRETCHES // len(times[clip.path])}"
        for clip in clips
    ]


def _in_one_unit(examples: Sequence[Example], units: Sequence[str]) -> frozenset[str]:
    homes = {(label, unit) for example, unit in zip(examples, units, strict=True) for label in example.labels}
    return frozenset(label for label, count in Counter(label for label, _ in homes).items() if count < 2)


def _will_do(examples: Sequence[Example], units: Sequence[str]) -> bool:
    unscored = _in_one_unit(examples, units)
    scored = np.mean([not example.labels <= unscored for example in examples if example.labels])
    return len(set(units)) >= _LEAST_UNITS and bool(scored >= _LEAST_SCORED)


def hear(model: Model, example: Example) -> Prediction:
    """Through the whole of prediction, so a call that is not found gets no label."""
    excerpt = example.read(model.config)
    place = model.encoder.place(example.row.location)
    result = model.judge.decide(
        Evidence(model.encoder.encode_sound(model.encoder.chunks([excerpt.samples])), None, place)
    )
    if (found := result.found) is None:
        return Prediction({})
    if model.config.network.scores_species:
        events = sorted(result.events, key=itemgetter("confidence"))
        return Prediction(
            {event["label"]: event["confidence"] for event in events if event["status"] == "ok"}
        )
    if not model.config.detector or example.clip.end is None:
        probabilities = np.array(list((result.probabilities or {}).values()))
    else:
        shared = np.minimum(found.spans[:, 1], excerpt.end) - np.maximum(found.spans[:, 0], excerpt.start)
        if (
            found.probabilities is None
            or not (
                own := shared >= np.minimum(np.diff(found.spans)[:, 0], excerpt.end - excerpt.start) / 3
            ).any()
        ):
            return Prediction({})
        probabilities = np.average(found.probabilities[own], axis=0, weights=shared[own])
    return Prediction({model.labels[probabilities.argmax()]: float(probabilities.max())}, probabilities)
