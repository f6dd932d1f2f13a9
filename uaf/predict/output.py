"""The results file of a run: which inputs it holds, and which are still to do."""

import datetime
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from uaf.errors import InputError
from uaf.locks import exclusive
from uaf.predict.identity import Entry, checksums, compare, first_id, follow, moved, places, stamp
from uaf.predict.journal import Journal
from uaf.predict.result import Record
from uaf.predict.writer import Writer
from uaf.progress import say
from uaf.signal.unread import unread_stretches


class Output:
    """It holds one result for each file, however often a run is repeated or interrupted."""

    def __init__(self, path: Path, writer: Writer, settings: dict[str, Any]) -> None:
        self.path, self.writer = path, writer
        self._settings = json.loads(json.dumps(settings, default=str))
        self._stamps: dict[str, list[int] | None] = {}  # from before each file was read

    def __enter__(self) -> Self:
        if self.path.is_dir():
            raise InputError(f"{self.path} is a folder: --out takes a file.")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._journal = journal = Journal(self.path, self.writer)
        with ExitStack() as stack:
            refusal = f"Another run is writing to {self.path}."
            stack.enter_context(exclusive(Path(f"{journal.path}.lock"), refusal))
            folder = os.path.realpath(self.path.parent)
            journal.read()
            if journal.entries:
                self._resume(journal.entries[0], journal.entries[1:], folder)
            self._reopen()
            stack.callback(journal.settle)
            stack.callback(journal.close)
            if not journal.entries:
                head = {"settings": self._settings, "version": self.writer.version, "folder": folder}
                journal.append(self.writer.header(), head)
            self._close = stack.pop_all().close
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._close()

    def pending(self, files: Iterable[str], dates: Mapping[str, datetime.date] | None = None) -> list[str]:
        """The files that are new, have grown, failed, or were analysed for another date.

        Another recording under a known name is refused.
        """
        files = list(files)
        named = dict(zip(places(files), files, strict=True))
        self._stamps = {place: stamp(place) for place in named}
        moves = moved(self._done.values(), [place for place in named if place not in self._done])
        known = {moves.get(place, place): entry for place, entry in self._done.items()}
        finished = self._finished({place: known[place] for place in named if place in known}, named)
        for place, entry in known.items():
            entry["file"] = None if entry["failed"] and _was_opened(place, named) else place
        if moves:
            old, new = next(iter(moves.items()))
            say(f"{len(moves)} of the files in {self.path} have moved, such as {old} to {new}.")
        self._journal.close()
        self._reopen()
        return [
            file
            for place, file in named.items()
            if place not in finished
            or (dates and file in dates and known[place].get("date") != str(dates[file]))
        ]

    def add(self, record: Record) -> None:
        (place,) = places([record["file"]])
        old, error, now = self._done.get(place), record["error"], stamp(place)
        before = self._stamps.get(place, now)
        if (
            error
            and old
            and (not old["failed"] or (old["failed"] in (True, error) and old["stamp"] == before))
        ):
            return  # an error replaces neither a result nor itself
        if before != now and not error:
            say(f"{record['file']} changed during the run: the same command will bring it up to date.")
        entry = {
            "file": place,
            "stamp": before,
            "failed": error or False,
            "checksums": checksums(place, now[0]) if now and now == before and not error else [],
            "partial": before != now or bool(unread_stretches(record["notes"])),  # any later copy replaces it
        }
        entry |= {"date": record["date"]} if record.get("date") else {}
        same = old and not old["failed"] and (not old.get("checksums") or compare(old, place) != "other")
        entry["id"] = (old and same and old.get("id")) or first_id(entry)
        self._journal.append(self.writer.write(record), entry)
        self._done[place] = entry

    def _reopen(self) -> None:
        self._journal.open()
        self._done = {entry["file"]: entry for entry in self._journal.entries[1:]}

    def _resume(self, head: Entry, entries: list[Entry], folder: str) -> None:
        for name in {**head["settings"], **self._settings}:
            if (was := head["settings"].get(name)) != self._settings.get(name):
                raise InputError(
                    f"{self.path} holds results with another {name} ({was}): choose another --out."
                )
        self.writer.version = head.get("version", 1)
        follow(entries, head.get("folder"), folder)
        head["folder"] = folder

    def _finished(self, entries: dict[str, Entry], named: dict[str, str]) -> set[str]:
        finished, others, checked = set(), [], set()
        for place, entry in entries.items():
            folder, now = os.path.dirname(place), self._stamps[place]
            if entry["failed"]:
                continue
            # Recorders on one schedule give equal names, sizes and dates, so one file in a folder is read.
            trusted = now is None or (now == entry["stamp"] and folder in checked)
            change = "same" if trusted else compare(entry, place)
            if change == "same":
                finished.add(place)
                checked.add(folder)
                entry["stamp"] = now or entry["stamp"]
            elif change == "other" and not entry.get("partial"):
                others.append((place, entry, now or [0]))
        for place, entry, now in others:
            # Without checksums, a file that is no shorter is the same recording if its neighbours are.
            if "checksums" in entry or now[0] < entry["stamp"][0] or os.path.dirname(place) not in checked:
                raise InputError(
                    f"{named[place]} has changed since its result was written to {self.path}: give it "
                    "another name to keep both results, or choose another --out."
                )
        return finished


def _was_opened(place: str, named: dict[str, str]) -> bool:
    """Whether this is a folder that could not be opened, and now gives files."""
    return os.path.isdir(place) and any(each.startswith(place + os.sep) for each in named)
