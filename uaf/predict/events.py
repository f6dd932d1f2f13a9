"""The events of one recording, kept as arrays so that hours of them stay small."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uaf.checkpoint.config import SpeciesTrust
from uaf.predict.votes import Votes, rounded, side_by_side
from uaf.signal import Floats

_RUN_GAP_S = 0.5
_LONGEST_S = 10


@dataclass(frozen=True)
class Events:
    """The last three are known where an event is one detected call."""

    labels: Sequence[str]
    spans: NDArray[np.float64]
    choices: NDArray[np.intp]
    confidences: NDArray[np.floating]
    ok: NDArray[np.bool_]
    probabilities: Floats | None = None
    uncertainties: Floats | None = None
    scopes: Floats | None = None

    @classmethod
    def of_runs(cls, votes: Votes, ok_from: float) -> "Events":
        """Without a detector: runs of voting chunks with one label. Where two overlap, they meet halfway."""
        (starts, ends), choices = votes.spans[votes.voted].T, votes.choices[votes.voted]
        breaks = (choices[1:] != choices[:-1]) | (starts[1:] - ends[:-1] > _RUN_GAP_S)
        firsts = np.flatnonzero(np.concatenate([[True], breaks]))
        counts = np.diff(firsts, append=len(choices))
        confidences = np.add.reduceat(votes.confidences[votes.voted], firsts) / counts
        spans = side_by_side(np.column_stack([starts[firsts], ends[firsts + counts - 1]]))
        return cls(votes.labels, spans, choices[firsts], confidences, confidences >= ok_from)

    @classmethod
    def of_windows(
        cls,
        labels: Sequence[str],
        windows: NDArray[np.float64],
        odds: NDArray[np.float64],
        choices: NDArray[np.intp],
        trust: SpeciesTrust,
    ) -> "Events":
        """For each species, its runs of windows. `odds` and `choices` hold each window's likeliest labels.

        A window's confidence is from its mean odds with its neighbours, and an event has its best window's.
        """
        least, edges, reach = (
            trust.event_from / (1 - trust.event_from),
            side_by_side(windows),
            trust.neighbours,
        )
        kernel, found = np.ones(2 * reach + 1), [np.zeros((0, 4))]
        counts = np.convolve(np.ones(len(windows)), kernel)
        for choice in np.unique(choices[odds >= least]):
            own = odds.sum(axis=1, where=choices == choice)
            nearby = (np.convolve(own, kernel) / counts)[reach : reach + len(own)]
            if len(rows := np.flatnonzero(np.minimum(own, nearby) >= least)):
                firsts = _run_firsts(rows, edges[rows, 0])
                lasts, best = np.append(firsts[1:], len(rows)) - 1, np.maximum.reduceat(nearby[rows], firsts)
                columns = edges[rows[firsts], 0], edges[rows[lasts], 1], best / (1 + best), 0 * best + choice
                found.append(np.column_stack(columns))
        table = np.concatenate(found)
        table = table[np.lexsort((-table[:, 2], table[:, 0]))]
        return cls(
            labels, table[:, :2], table[:, 3].astype(int), table[:, 2], table[:, 2] >= trust.present_from
        )

    def records(self) -> list[dict[str, Any]]:
        columns = (*rounded(self.spans.T), self.choices.tolist(), rounded(self.confidences), self.ok.tolist())
        return [
            {
                "start": start,
                "end": end,
                "label": self.labels[choice],
                "confidence": confidence,
                "status": "ok" if ok else "unsure",
            }
            for start, end, choice, confidence, ok in zip(*columns, strict=True)
        ]


def _run_firsts(rows: NDArray[np.intp], starts: NDArray[np.float64]) -> NDArray[np.intp]:
    """Where each run of consecutive rows begins. A long one begins anew, so that it can be heard whole."""
    begins = np.diff(rows, prepend=-2) > 1
    part = (starts - starts[begins][begins.cumsum() - 1]) // _LONGEST_S
    return np.flatnonzero(begins | (np.diff(part, prepend=0) != 0))
