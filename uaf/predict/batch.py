"""Many files to one output, which an interrupted run goes on with."""

import json
import os
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from filelock import FileLock, Timeout

from uaf.errors import InputError
from uaf.predict.export import Writer
from uaf.predict.result import Record
from uaf.signal.files import is_photo, is_sound, visible_files


def expand(paths: Iterable[str], sounds: bool, photos: bool) -> list[str]:
    """Each named file, and each recording or photo below each named folder, once."""

    def files(path: str) -> Iterator[str]:
        if not os.path.isdir(path):
            yield path
            return
        inside = [
            each
            for each in visible_files(Path(path))
            if (sounds and is_sound(each)) or (photos and is_photo(each))
        ]
        if not inside:
            raise InputError(f"{path} holds no {'recordings' if sounds else 'photos'}.")
        yield from map(os.fspath, inside)

    unique: dict[str, str] = {}
    for file in (file for path in paths for file in files(path)):
        unique.setdefault(os.path.abspath(file), file)
    return list(unique.values())


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


class Output:
    """A results file and its hidden journal.

    The journal's first line holds the settings, and each other line one file with the size and checksum of
    its part of the output. A last part that a kill cut short is written again.
    """

    def __init__(self, path: Path, writer: Writer, settings: dict[str, Any]) -> None:
        self.path, self.writer = path, writer
        self._journal_path = path.with_name(f".{path.name}.journal")
        self._settings = json.loads(json.dumps(settings))
        self._lock = FileLock(f"{self._journal_path}.lock", timeout=0)
        self.done: dict[str, dict[str, Any]] = {}

    def __enter__(self) -> Self:
        if self.path.is_dir():
            raise InputError(f"{self.path} is a folder: --out takes a file.")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(f"Another run is writing to {self.path}.") from None
        try:
            self._open()
        except BaseException:
            self._unlock()
            raise
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._file.close()
        self._journal.close()
        self._unlock()

    def pending(self, files: Iterable[str]) -> list[str]:
        """The files still to do. One that has changed since its result was written is refused."""
        todo = []
        for file in files:
            entry = self.done.get(os.path.abspath(file))
            if entry is None or (entry["failed"] and entry["stamp"] != _stamp(file)):
                todo.append(file)
            elif entry["stamp"] != _stamp(file):
                raise InputError(f"{file} has changed since {self.path} was written: choose another --out.")
        return todo

    def any_failed(self, files: Iterable[str]) -> bool:
        return any(self.done[os.path.abspath(file)]["failed"] for file in files)

    def add(self, record: Record) -> None:
        text = encoded(self.writer.write(record))
        entry = {
            "file": os.path.abspath(record["file"]),
            "stamp": _stamp(record["file"]),
            "failed": bool(record["error"]),
        }
        self._append(text, entry)
        self.done[entry["file"]] = entry

    def _append(self, text: bytes, entry: dict[str, Any]) -> None:
        """The journal says first what is coming, so it can tell a write that was cut off from an edit."""
        state = {
            "size": self._file.tell() + len(text),
            "elapsed": self.writer.elapsed,
            "events": self.writer.events,
        }
        self._journal.write(json.dumps(entry | state | {"crc": zlib.crc32(text)}) + "\n")
        self._journal.flush()
        self._file.write(text)
        self._file.flush()

    def _open(self) -> None:
        entries = self._finished_entries() if self.path.exists() and self.path.stat().st_size else []
        partial = self._journal_path.with_suffix(".partial")
        partial.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
        partial.replace(self._journal_path)
        self._journal, self._file = self._journal_path.open("a"), self.path.open("ab")
        self._file.seek(self._file.truncate(entries[-1]["size"] if entries else 0))
        if entries:
            self.done = {entry["file"]: entry for entry in entries[1:]}
            self.writer.elapsed, self.writer.events = entries[-1]["elapsed"], entries[-1]["events"]
        else:
            self._append(encoded(self.writer.header()), {"settings": self._settings})

    def _finished_entries(self) -> list[dict[str, Any]]:
        foreign = InputError(f"{self.path} exists and is not as a run of UAF left it: choose another --out.")
        try:
            entries = [json.loads(line) for line in self._journal_path.read_text().split("\n")[:-1]]
            settings = entries[0]["settings"]
        except (OSError, ValueError, LookupError):
            raise foreign from None
        if other := [name for name, value in self._settings.items() if settings.get(name) != value]:
            was = settings.get(other[0])
            raise InputError(
                f"{self.path} holds results with another {other[0]} ({was}): choose another --out."
            )
        size = self.path.stat().st_size
        if size < entries[-1]["size"]:
            entries.pop()
            if entries and size < entries[-1]["size"]:
                raise foreign
        elif size > entries[-1]["size"]:
            raise foreign
        with self.path.open("rb") as file:
            for entry in entries:
                if zlib.crc32(file.read(entry["size"] - file.tell())) != entry["crc"]:
                    raise foreign
        return entries

    def _unlock(self) -> None:
        self._lock.release()
        Path(self._lock.lock_file).unlink(missing_ok=True)


def _stamp(file: str) -> list[int] | None:
    if not os.path.exists(file):
        return None
    status = os.stat(file)
    return [status.st_size, status.st_mtime_ns]
