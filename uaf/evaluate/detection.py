"""Events against the calls that a recording is known to hold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from uaf.predict.result import Record

LONGER_S = 1.2  # an event that outlasts a call by more has not found it
_MISTAKES = 20


class KnownCall(NamedTuple):
    start: float
    end: float
    label: str


def match(events: Sequence[Record], calls: Sequence[KnownCall]) -> dict[int, int]:
    """The event that found each call, by their indices. It finds at most one, the best overlap first."""
    starts, ends = (np.array([event[edge] for event in events]) for edge in ("start", "end"))
    pairs = [
        (min(ends[event], call.end) - max(starts[event], call.start), index, event)
        for index, call in enumerate(calls)
        for event in range(ends.searchsorted(call.start, "right"), starts.searchsorted(call.end))
        if ends[event] - starts[event] <= call.end - call.start + LONGER_S
    ]
    found: dict[int, int] = {}
    used = set()
    for _, index, event in sorted(pairs, reverse=True):
        if index not in found and event not in used:
            found[index] = event
            used.add(event)
    return found


@dataclass
class Detections:
    """Totals over recordings. An `unsure` event counts as found, and a second event on one call as false."""

    seconds: float = 0
    found: list[tuple[str, KnownCall, Record]] = field(default_factory=list)
    missed: list[tuple[str, KnownCall]] = field(default_factory=list)
    false: list[tuple[str, Record]] = field(default_factory=list)

    def add(
        self, file: str, seconds: float, events: Sequence[Record], calls: Sequence[KnownCall]
    ) -> dict[int, int]:
        """Returns the match."""
        pairs = match(events, calls)
        used = set(pairs.values())
        self.seconds += seconds
        self.found += [(file, calls[call], events[event]) for call, event in sorted(pairs.items())]
        self.missed += [(file, call) for index, call in enumerate(calls) if index not in pairs]
        self.false += [(file, event) for index, event in enumerate(events) if index not in used]
        return pairs

    def scores(self) -> dict[str, float | None]:
        """A share that has nothing to be a share of is None. A false event that is `ok` is a wrong one."""
        calls, events = len(self.found) + len(self.missed), len(self.found) + len(self.false)
        right = [event for _, call, event in self.found if event["label"] == call.label]
        ok = _ok(event for _, _, event in self.found) + _ok(event for _, event in self.false)
        return {
            "calls": calls,
            "hours": self.seconds / 3600,
            "found": _share(len(self.found), calls),
            "found_and_right": _share(len(right), calls),
            "right_of_found": _share(len(right), len(self.found)),
            "real_events": _share(len(self.found), events),
            "false_per_hour": _share(3600 * len(self.false), self.seconds),
            "ok_share": _share(ok, events),
            "ok_accuracy": _share(_ok(right), ok),
        }

    def mistakes(self) -> list[dict[str, Any]]:
        """The surest false and mislabelled events, then the longest missed calls, by file and time."""
        wrong: list[Record] = [
            {"file": file, "truth": call.label} | event
            for file, call, event in self.found
            if event["label"] != call.label
        ]
        wrong += [{"file": file, "truth": None} | event for file, event in self.false]
        missed = [
            {"file": file, "truth": call.label, "start": call.start, "end": call.end}
            | dict.fromkeys(("label", "confidence", "status"))
            for file, call in sorted(self.missed, key=lambda each: each[1].start - each[1].end)[:_MISTAKES]
        ]
        return sorted(wrong, key=lambda each: -each["confidence"])[:_MISTAKES] + missed


def _ok(events: Iterable[Record]) -> int:
    return sum(event["status"] == "ok" for event in events)


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None
