"""`review.jsonl`: what a person said of a survey's sound. Lines are only ever added.

A line is one step, with its answers, or else `{"undo": true}`, which takes back the last step that stands.
"""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock

from uaf.errors import InputError

ANSWERS = "review.jsonl"
Kind = Literal["call", "not_a_call", "skipped", "missed", "withdrawn", "minute"]
Key = tuple[str, float, float, str]


@dataclass(frozen=True)
class Answer:
    """`call`, `not_a_call` and `skipped` are said of an event. `missed` is a call that had no event, until it
    is `withdrawn`. `minute` is a stretch that was heard whole, so that every call in it has an answer.
    A short recording with no event can be `missed`, `not_a_call` or `skipped` as a whole.
    """

    kind: Kind
    recording: str  # its id in `survey.json`
    file: str
    start: float
    end: float
    label: str | None = None
    predicted: str | None = None
    at_random: bool = False  # whether the event was offered in random order

    @property
    def key(self) -> Key:
        """A later answer with the same key replaces this one."""
        if self.kind == "minute":
            return self.recording, self.start, self.end, "minute"
        return event_key(self.recording, self.start, self.end, self.predicted)


def event_key(recording: str, start: float, end: float, predicted: str | None) -> Key:
    """Several species can have events with the same times. A sound with no event has no `predicted`."""
    return recording, start, end, "mark" if predicted is None else f"event of {predicted}"


class AnswerLog:
    def __init__(self, folder: Path) -> None:
        self.path = folder / ANSWERS
        self._steps: list[list[Answer]] = []
        self._read = self._lines = 0  # bytes and lines that `_steps` holds

    def standing(self) -> dict[Key, Answer]:
        """In the order in which they were given."""
        self._catch_up()
        last: dict[Key, Answer] = {}
        for answer in chain.from_iterable(self._steps):
            last.pop(answer.key, None)
            if answer.kind != "withdrawn":
                last[answer.key] = answer
        return last

    def last_step(self) -> list[Answer]:
        self._catch_up()
        return self._steps[-1] if self._steps else []

    def add(self, answers: Sequence[Answer]) -> None:
        self._append({"answers": [asdict(answer) for answer in answers]})

    def undo(self) -> list[Answer]:
        """The answers that were taken back."""
        if step := self.last_step():
            self._append({"undo": True})
        return step

    def _append(self, entry: dict[str, Any]) -> None:
        line = json.dumps({"time": datetime.now(UTC).isoformat(timespec="seconds")} | entry).encode()
        with FileLock(self.path.with_name(f".{ANSWERS}.lock")), self.path.open("a+b") as file:
            self._catch_up()
            file.truncate(self._read)
            file.seek(max(self._read - 1, 0))
            file.write(b"\n" * (file.read(1) not in b"\n") + line + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def _catch_up(self) -> None:
        """A last line that a kill cut short was never acknowledged, and is left out."""
        size = self.path.stat().st_size if self.path.exists() else 0
        if size < self._read:
            self._steps, self._read, self._lines = [], 0, 0
        if size == self._read:
            return
        with self.path.open("rb") as file:
            file.seek(self._read)
            for line in file:
                try:
                    self._follow(json.loads(line) if line.strip() else None)
                except (ValueError, LookupError, TypeError, AttributeError):
                    if not line.endswith(b"\n"):
                        return
                    raise InputError(
                        f"Line {self._lines + 1} of {self.path} is damaged: remove it."
                    ) from None
                self._read, self._lines = self._read + len(line), self._lines + line.endswith(b"\n")

    def _follow(self, entry: dict[str, Any] | None) -> None:
        if entry and entry.get("undo"):
            del self._steps[-1:]
        elif entry:
            self._steps.append([Answer(**each) for each in entry["answers"]])
