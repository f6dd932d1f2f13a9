"""All of a survey's events as columns, so that hundreds of thousands are quick to sort."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import chain
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from uaf.data.answers import Key, event_key
from uaf.data.surveyed import EVENT_FIELDS, Survey, SurveyedFile

Indices = NDArray[np.intp]
_ONE_CALL_S = 3


@dataclass(frozen=True)
class Event:
    recording: str  # its id in the survey
    start: float
    end: float
    label: str | None  # None for a short recording in which the model found no call
    confidence: float
    status: str

    @property
    def key(self) -> Key:
        return event_key(self.recording, self.start, self.end, self.label)


def events_of(file: SurveyedFile, start: float, end: float) -> list[Event]:
    """Those that reach into this stretch."""
    rows = zip(*(file.events[name] for name in EVENT_FIELDS), strict=True)
    return [Event(file.id, *row) for row in rows if row[0] < end and row[1] > start]


def possible_miss(file: SurveyedFile) -> Event | None:
    """A recording that has no event, and is so short that it may be one cut-out call."""
    if file.events["start"] or file.status == "error" or not 0 < file.duration <= _ONE_CALL_S:
        return None
    return Event(file.id, 0, file.duration, None, 0, file.status)


class Placed(Protocol):
    """An event, an answer or a minute."""

    @property
    def recording(self) -> str: ...

    @property
    def start(self) -> float: ...


class EventTable:
    """`file`, `site` and `label` are indices into the survey's files, sorted sites and labels."""

    def __init__(self, survey: Survey) -> None:
        self._files, counts = survey.files, [len(file.events["start"]) for file in survey.files]
        self._firsts = np.cumsum([0, *counts])
        self.file = np.repeat(np.arange(len(counts)), counts)
        self.site = np.unique([file.site for file in survey.files], return_inverse=True)[1][self.file]
        numbers = {label: number for number, label in enumerate(survey.labels)}
        labels, confidences, statuses = (
            chain.from_iterable([file.events[name] for file in survey.files]) for name in EVENT_FIELDS[2:]
        )
        self.label = np.fromiter(map(numbers.__getitem__, labels), int)
        self.confidence = np.fromiter(confidences, float)
        self.chance = np.concatenate([chances(file.id, file.events["start"]) for file in survey.files])
        self.ok = np.fromiter((status == "ok" for status in statuses), bool)

    def __len__(self) -> int:
        return len(self.file)

    def __getitem__(self, index: int | np.intp) -> Event:
        file, place = self._files[self.file[index]], index - self._firsts[self.file[index]]
        return Event(file.id, *(file.events[name][place] for name in EVENT_FIELDS))


def chances(recording: str, starts: Sequence[float]) -> NDArray[np.float64]:
    """A random number from 0 to 1 for each of these times, the same in every run."""
    hashes = (blake2b(f"{recording} {start:.4f}".encode(), digest_size=6).digest() for start in starts)
    return np.fromiter((int.from_bytes(each) / 2**48 for each in hashes), float)


def chance_of(item: Placed) -> float:
    return float(chances(item.recording, [item.start])[0])


def ranks(groups: Indices, *keys: NDArray[np.generic]) -> Indices:
    """Each item's place in its group from 0, sorted by the first key, then the next."""
    order = np.lexsort((*reversed(keys), groups))
    places = np.empty(len(order), np.intp)
    places[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return places
