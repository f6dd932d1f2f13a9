"""Each chunk's vote, kept as arrays so that hours of them stay small, and the events that they form."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uaf.signal import Floats

EVENT_GAP_S = 0.5  # chunks with one label and less than this between them are one event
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
    ok_from: float = 0

    def __len__(self) -> int:
        return len(self.spans)

    def records(self) -> list[dict[str, Any]]:
        columns = (
            *_plain(self.spans.T),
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

    def events(self) -> list[dict[str, Any]]:
        """Events never overlap: where two labels' chunks do, the boundary is halfway."""
        (starts, ends), choices = self.spans[self.voted].T, self.choices[self.voted]
        if not len(choices):
            return []
        breaks = (choices[1:] != choices[:-1]) | (starts[1:] - ends[:-1] > EVENT_GAP_S)
        firsts = np.flatnonzero(np.concatenate([[True], breaks]))
        counts = np.diff(firsts, append=len(choices))
        confidences = np.add.reduceat(self.confidences[self.voted], firsts) / counts
        starts, ends = side_by_side(np.column_stack([starts[firsts], ends[firsts + counts - 1]])).T
        return [
            {"start": start, "end": end, "label": self.labels[choice], "confidence": confidence}
            | {"status": "ok" if confidence >= self.ok_from else "unsure"}
            for start, end, confidence, choice in zip(
                *map(_plain, (starts, ends, confidences)), choices[firsts].tolist(), strict=True
            )
        ]


def side_by_side(spans: NDArray[np.float64]) -> NDArray[np.float64]:
    """Overlapping spans, each cut halfway into its neighbours."""
    edges, middles = spans.copy(), (spans[:-1, 1] + spans[1:, 0]) / 2
    edges[1:, 0], edges[:-1, 1] = np.maximum(spans[1:, 0], middles), np.minimum(spans[:-1, 1], middles)
    return edges


def count_events(events: Iterable[dict[str, Any]], bin_s: float) -> Counter[tuple[int, str]]:
    """How many events of each label start in each bin of time, by the bin's number and the label."""
    return Counter((int(event["start"] // bin_s), event["label"]) for event in events)


def _plain(values: NDArray[np.floating]) -> list[Any]:
    return values.astype(float).round(_DIGITS).tolist()


def _shares(values: Floats) -> list[Any]:
    """Values from 0 to 1, rounded. Equal ones are one object, which matters over hours of chunks."""
    return _EVERY_SHARE[np.rint(values.astype(float) * 10**_DIGITS).astype(int)].tolist()
