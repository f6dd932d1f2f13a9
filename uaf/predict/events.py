"""The events of one recording, kept as arrays so that hours of them stay small."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uaf.predict.votes import Votes, rounded, side_by_side
from uaf.signal import Floats

_RUN_GAP_S = 0.5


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
