"""Checking a survey by ear. Each answer is on disk before its method returns."""

import math
import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import get_args

import numpy as np

from uaf.data.answers import Answer, AnswerLog, Key, Kind
from uaf.data.rows import loose
from uaf.data.surveyed import Survey
from uaf.errors import InputError
from uaf.survey.events import Event, EventTable, Indices, chance_of, events_of, possible_miss
from uaf.survey.order import MostTeaching, Order, ordered
from uaf.survey.report import write_outputs

MINUTE_S = 60
_LONGEST_LABEL = 100
_SHORTEST_CALL_S = 0.02


@dataclass(frozen=True)
class Minute:
    """A minute of a recording, or the shorter stretch at its end."""

    recording: str
    start: float
    end: float


class Review:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.survey = Survey.read(folder)
        if not self.survey.files:
            raise InputError(f"The survey in {folder} has not finished: run the same `uaf survey` again.")
        self.log, self.table = AnswerLog(self.survey.folder), EventTable(self.survey)
        self.log.standing()
        self.missing: dict[str, str] = {}  # the recordings that were passed over, and why
        self._orders: dict[Order, Indices] = {}
        self._events = Counter(self.survey.labels[number] for number in self.table.label.tolist())

    def labels(self) -> list[str]:
        """Those with the most events first, then the reviewer's own, then the rest of the model's."""
        given = [answer.label for answer in self.log.standing().values() if answer.label]
        own = sorted(set(given) - set(self.survey.labels))
        return list(
            dict.fromkeys([*(label for label, _ in self._events.most_common()), *own, *self.survey.labels])
        )

    def calls(self, count: int, order: Order = "teach", label: str | None = None) -> list[Event]:
        """The next events that have no answer, or the `skipped` ones. `label` keeps to one label."""
        if order not in get_args(Order):
            raise InputError(f"The order is one of {', '.join(get_args(Order))}, not '{order}'.")
        if label is not None and label not in self.survey.labels:
            raise InputError(f"The model has no label '{label}'.")
        answers = self.log.standing()
        if order == "skipped":
            skipped = (self.event_of(each) for each in answers.values() if each.kind == "skipped")
            events = (each for each in skipped if each and label in (None, each.label))
        else:
            events = (each for each in self._in_order(order, label, answers) if each.key not in answers)
        return list(islice(filter(self._there, events), count))

    def event_at(self, recording: str, start: float, end: float, label: str | None) -> Event | None:
        file = self.survey.by_id.get(recording)
        near = filter(None, [*events_of(file, start, end), possible_miss(file)] if file else [])
        return next(
            (each for each in near if (each.start, each.end, each.label) == (start, end, label)), None
        )

    def event_of(self, answer: Answer) -> Event | None:
        return self.event_at(answer.recording, answer.start, answer.end, answer.predicted)

    def answer(self, event: Event, label: str | None = None, at_random: bool = False) -> None:
        """Confirm an event, or give it another label. `at_random` says that it came from that order."""
        spelled = event.label if label is None else self._spelled(label)
        if spelled is None:
            raise InputError("The model found no call here, so there is none to confirm: give its label.")
        self.log.add([self._about(event, "missed" if event.label is None else "call", spelled, at_random)])

    def not_a_call(self, event: Event, at_random: bool = False) -> None:
        self.log.add([self._about(event, "not_a_call", None, at_random)])

    def skip(self, event: Event) -> None:
        self.log.add([self._about(event, "skipped", None, False)])

    def undo(self) -> list[Answer]:
        """Take back the last step, even one from an earlier sitting. Returns its answers."""
        return self.log.undo()

    def next_minute(self) -> Minute | None:
        """Drawn at random from all that was judged, with or without events. It stays next until finished."""
        heard = self.log.standing()
        waiting = (
            each for each in self._minutes() if (each.recording, each.start, each.end, "minute") not in heard
        )
        drawn = sorted(waiting, key=chance_of)
        return next(filter(self._there, drawn), None)

    def events_in(self, minute: Minute) -> list[Event]:
        return events_of(self.survey.by_id[minute.recording], minute.start, minute.end)

    def missed_in(self, minute: Minute) -> list[Answer]:
        marks = (each for each in self.log.standing().values() if each.kind == "missed")
        return [
            each
            for each in marks
            if each.recording == minute.recording and minute.start <= each.start < minute.end
        ]

    def mark_missed(self, minute: Minute, start: float, end: float, label: str) -> None:
        """A call that starts in this minute and has no event. Times are seconds into the recording."""
        file, label = self.survey.by_id[minute.recording], self._spelled(label)
        start, end = round(start, 3), round(min(end, file.duration), 3)
        if not (minute.start <= start < minute.end and end - start >= _SHORTEST_CALL_S):
            raise InputError(f"A missed call must start within the minute, and last {_SHORTEST_CALL_S:g} s.")
        answers, mark = self.log.standing(), Answer("missed", file.id, file.file, start, end, label)
        boxes: list[Event | Answer] = [*events_of(file, start, end), *self.missed_in(minute)]
        for box in boxes:
            said = answers.get(box.key)
            held = said.label if said and said.kind != "skipped" else box.label
            shared = min(end, box.end) - max(start, box.start)
            if box.key != mark.key and held == label and shared > (end - start) / 2:
                raise InputError("That call already has a box with this label.")
        self.log.add([mark])

    def withdraw(self, missed: Answer) -> None:
        self.log.add([replace(missed, kind="withdrawn", label=None)])

    def finish(self, minute: Minute) -> None:
        """The minute was heard whole: no other call was missed, and its unanswered events are right."""
        answers, file = self.log.standing(), self.survey.by_id[minute.recording]
        rest = [
            self._about(event, "call", event.label, False)
            for event in self.events_in(minute)
            if event.start >= minute.start
            and (event.key not in answers or answers[event.key].kind == "skipped")
        ]
        self.log.add([*rest, Answer("minute", file.id, file.file, minute.start, minute.end)])

    def write_report(self) -> Path:
        """Bring the report and the tables up to date with the answers, and with any later run."""
        return write_outputs(Survey.read(self.survey.folder))

    def _in_order(self, order: Order, label: str | None, answers: Mapping[Key, Answer]) -> Iterator[Event]:
        if order not in self._orders:
            self._orders[order] = ordered(self.table, order)
        wanted = np.array([file.id not in self.missing for file in self.survey.files])[self.table.file]
        if label is not None:
            wanted &= self.table.label == self.survey.labels.index(label)
        first = set[Event]()
        for event in self._teaching.after(answers) if order == "teach" else ():
            if label in (None, event.label):
                first.add(event)
                yield event
        rest = map(self.table.__getitem__, self._orders[order][wanted[self._orders[order]]])
        yield from (event for event in rest if event not in first)

    @cached_property
    def _teaching(self) -> MostTeaching:
        return MostTeaching(self.survey, self.table)

    def _about(self, event: Event, kind: Kind, label: str | None, at_random: bool) -> Answer:
        file = self.survey.by_id[event.recording]
        return Answer(kind, file.id, file.file, event.start, event.end, label, event.label, at_random)

    def _spelled(self, typed: str) -> str:
        """A known label, however it was typed or displayed, or else a new one."""
        known = self.labels()
        if typed in known:
            return typed
        label = " ".join(unicodedata.normalize("NFC", typed).split())
        spellings = {
            loose(name): label
            for label, wording in self.survey.wording.items()
            for name in filter(None, map(wording.get, ("scientific", "display")))
        }
        if found := (spellings | {loose(each): each for each in known}).get(loose(label)):
            return found
        if not 0 < len(label) <= _LONGEST_LABEL or not label.isprintable():
            raise InputError(f"A label needs from 1 to {_LONGEST_LABEL} printable characters.")
        if loose(label) == "notacall":
            raise InputError("'Not a call' is an answer of its own, not a label.")
        if label.endswith("?"):
            raise InputError("A label cannot end in a question mark: skip a call that you are unsure of.")
        return label

    def _minutes(self) -> Iterator[Minute]:
        for file in self.survey.files:
            for first, last in file.judged():
                for count in range(math.ceil((last - first) / MINUTE_S)):
                    start = first + count * MINUTE_S
                    if last - start >= _SHORTEST_CALL_S:
                        yield Minute(file.id, start, min(start + MINUTE_S, last))

    def _there(self, item: Event | Minute) -> bool:
        if item.recording not in self.missing:
            try:
                self.survey.locate(item.recording)
            except InputError as error:
                self.missing[item.recording] = str(error)
        return item.recording not in self.missing
