"""Each chunk's vote, kept as arrays so that hours of them stay small, and how votes are counted."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uaf.signal import Floats

_LEAD = 1e-4
_DIGITS = 4
_EVERY_SHARE = (np.arange(10**_DIGITS + 1) / 10**_DIGITS).astype(object)


@dataclass(frozen=True)
class Votes:
    labels: Sequence[str]
    streams: Sequence[str]
    spans: NDArray[np.float64]
    choices: NDArray[np.intp]
    confidences: Floats
    weights: Floats
    voted: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.spans)

    def records(self) -> list[dict[str, Any]]:
        columns = (
            *rounded(self.spans.T),
            _shares(self.confidences),
            zip(*_shares(self.weights.T), strict=True),
        )
        return [
            {
                "start": start,
                "end": end,
                "label": self.labels[choice],
                "confidence": confidence,
                "weights": dict(zip(self.streams, weights, strict=True)),
                "voted": voted,
            }
            for start, end, confidence, weights, choice, voted in zip(
                *columns, self.choices.tolist(), self.voted.tolist(), strict=True
            )
        ]


def vote(probabilities: NDArray[np.floating]) -> NDArray[np.float64]:
    """Mean probabilities, changed as little as it takes for the majority's label to lead.

    A tie in the vote goes to the higher mean. Labels whose mean exceeds the winner's are levelled with it.
    """
    return vote_by_run(probabilities, np.zeros(1, int))[0]


def vote_by_run(probabilities: NDArray[np.floating], firsts: NDArray[np.intp]) -> NDArray[np.float64]:
    """The `vote` of each run of rows, given the first row of each."""
    counts = np.diff(firsts, append=len(probabilities))
    means = np.add.reduceat(probabilities, firsts, dtype=float) / counts[:, None]
    cells = np.arange(len(firsts)).repeat(counts) * means.shape[1] + probabilities.argmax(axis=1)
    ballots = np.bincount(cells, minlength=means.size).reshape(means.shape)
    winners = np.where(ballots == ballots.max(axis=1, keepdims=True), means, -1).argmax(axis=1)
    for run in np.flatnonzero(means.argmax(axis=1) != winners):
        mean, pool = means[run], [winners[run]]
        for rival in np.argsort(-mean):
            if rival != pool[0] and mean[rival] >= mean[pool].mean():
                pool.append(rival)
        mean[pool] = mean[pool].mean()
        mean[pool[0]] += _LEAD
    return means / means.sum(axis=1, keepdims=True)


def temper(
    probabilities: NDArray[np.floating], temperature: float | NDArray[np.floating]
) -> NDArray[np.float64]:
    """There is one temperature, or one for each row."""
    scaled = np.divide(probabilities, probabilities.max(axis=-1, keepdims=True), dtype=float)
    scaled **= 1 / np.expand_dims(temperature, -1)
    scaled /= scaled.sum(axis=-1, keepdims=True)
    return scaled


def side_by_side(spans: NDArray[np.float64]) -> NDArray[np.float64]:
    """Overlapping spans, each cut halfway into its neighbours."""
    edges, middles = spans.copy(), (spans[:-1, 1] + spans[1:, 0]) / 2
    edges[1:, 0], edges[:-1, 1] = np.maximum(spans[1:, 0], middles), np.minimum(spans[:-1, 1], middles)
    return edges


def count_events(events: Iterable[dict[str, Any]], bin_s: float) -> Counter[tuple[int, str]]:
    """How many events of each label start in each bin of time, by the bin's number and the label."""
    return Counter((int(event["start"] // bin_s), event["label"]) for event in events)


def rounded(values: NDArray[np.floating]) -> list[Any]:
    return values.astype(float).round(_DIGITS).tolist()


def _shares(values: Floats) -> list[Any]:
    """Values from 0 to 1, rounded. Equal ones are one object, which matters over hours of chunks."""
    return _EVERY_SHARE[np.rint(values.astype(float) * 10**_DIGITS).astype(int)].tolist()
