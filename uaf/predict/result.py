"""The answer for one input, and the record that the library, the CLI and the endpoint all return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from heapq import nlargest
from operator import itemgetter
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from uaf.predict.events import Events
from uaf.predict.votes import Votes

Status = Literal["ok", "unsure", "out_of_scope", "no_call", "error"]
Record = dict[str, Any]
DIGITS = 7
MOST_LABELS, _LIKELIEST = 100, 20  # the record of a model with more labels has only the likeliest


@dataclass
class Result:
    status: Status
    file: str | None = None
    model: str | None = None
    probabilities: dict[str, float] | None = None
    weights: dict[str, float] | None = None
    uncertainty: float | None = None
    error: str | None = None
    duration: float | None = None
    caveats: list[str] = field(default_factory=list)  # what was damaged or left out
    inputs: dict[str, "Result"] = field(default_factory=dict)  # with sound and photo: what each says alone
    disagree: bool = False  # whether those two point to different labels
    another: int = 0  # if it is out of scope as a species that the model lacks: how many it has
    without_place: "Result | None" = field(default=None, repr=False)  # where a place was a prior
    credit: str = ""  # for a network that is not ours
    min_confidence: float = 0  # events below it are left out
    scientific: Mapping[str, str] = field(default_factory=dict, repr=False)
    votes: Votes | None = field(default=None, repr=False)
    found: Events | None = field(default=None, repr=False)
    scope: float | None = field(default=None, repr=False)  # what the thresholds were compared with
    familiarity: float | None = field(default=None, repr=False)
    lead: float | None = field(default=None, repr=False)  # of the best species over an unknown one
    log_odds: NDArray[np.float64] | None = field(default=None, repr=False)  # of each species in a sound

    @property
    def answered(self) -> bool:
        return self.status in ("ok", "unsure")

    @property
    def guess(self) -> str | None:
        """The forced choice, even where the model would rather not answer."""
        return max(self.probabilities, key=self.probabilities.__getitem__) if self.probabilities else None

    @property
    def label(self) -> str | None:
        return self.guess if self.answered else None

    @property
    def confidence(self) -> float | None:
        return max(self.probabilities.values()) if self.probabilities and self.answered else None

    @property
    def distribution(self) -> NDArray[np.float64]:
        """The probabilities, in the order of the model's labels."""
        return np.fromiter((self.probabilities or {}).values(), float)

    @property
    def notes(self) -> list[str]:
        if not self.disagree:
            return self.caveats
        sound, photo = self.inputs["audio"].label, self.inputs["photo"].label
        return [*self.caveats, f"The sound says {sound} but the photo says {photo}."]

    @property
    def chunks(self) -> list[Record] | None:
        if self.probabilities is None:
            return None
        return self.votes.records() if self.votes else []

    @property
    def events(self) -> list[Record]:
        """One for each call. Without a detector: runs of chunks with one label. Two species can overlap."""
        events = self.found.records() if self.found else []
        return [event for event in events if event["confidence"] >= self.min_confidence]

    @property
    def present(self) -> list[Record]:
        """Each label that has an `ok` event, the surest first."""
        return self._present(self.events)

    def _present(self, events: list[Record]) -> list[Record]:
        by_label: dict[str, list[Record]] = {}
        for event in events:
            if event["status"] == "ok":
                by_label.setdefault(event["label"], []).append(event)
        found = [
            {
                "label": label,
                "scientific_name": self.scientific.get(label),
                "confidence": max(event["confidence"] for event in some),
                "events": len(some),
                "first": some[0]["start"],
                "last": some[-1]["end"],
            }
            for label, some in by_label.items()
        ]
        return sorted(found, key=itemgetter("confidence"), reverse=True)

    def to_dict(self) -> Record:
        alone = {
            name: {"status": each.status, "label": each.label, "confidence": _rounded(each.confidence)}
            for name, each in self.inputs.items()
        }
        events = self.events
        return {
            "file": self.file,
            "model": self.model,
            "status": self.status,
            "label": self.label,
            "confidence": _rounded(self.confidence),
            "probabilities": _all_rounded(_likeliest(self.probabilities)),
            "weights": _all_rounded(self.weights),
            "uncertainty": _rounded(self.uncertainty),
            "chunks": self.chunks,
            "error": self.error,
            "duration": _rounded(self.duration),
            "events": events,
            "present": self._present(events),
            "inputs": alone or None,
            "notes": self.notes,
            **({"credit": self.credit} if self.credit else {}),
        }


def _likeliest(probabilities: dict[str, float] | None) -> dict[str, float] | None:
    if probabilities is None or len(probabilities) <= MOST_LABELS:
        return probabilities
    return dict(nlargest(_LIKELIEST, probabilities.items(), itemgetter(1)))


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, DIGITS)


def _all_rounded(values: dict[str, float] | None) -> dict[str, float] | None:
    return values and {name: round(value, DIGITS) for name, value in values.items()}
