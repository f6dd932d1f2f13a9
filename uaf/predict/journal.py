"""A results file made of one part for each input, and the hidden journal that lists the parts.

The journal's first line holds the settings, and each other line one file with the size and checksum of its
part. A later part for a file takes the place of the earlier one when the results are settled.
"""

import json
import shutil
import zlib
from itertools import pairwise
from pathlib import Path

from uaf.errors import InputError
from uaf.predict.identity import Entry
from uaf.predict.writer import Writer, encoded


class Journal:
    def __init__(self, results: Path, writer: Writer) -> None:
        self.results, self.writer = results, writer
        self.path = results.with_name(f".{results.name}.journal")
        self._next = self.path.with_suffix(".partial")
        self.entries: list[Entry] = []

    def read(self) -> None:
        """Find the finished parts, changing nothing. A last part that a kill cut short is left out."""
        if not self.results.exists() or not self.results.stat().st_size:
            return
        for path in (self.path, self._next):  # the second, after a kill while settling
            try:
                self.entries = self._verified(path)
                return
            except (OSError, ValueError, LookupError, TypeError):
                continue
        raise InputError(f"{self.results} exists and is not as a run of UAF left it: choose another --out.")

    def open(self) -> None:
        self.settle()
        self._file, self._lines = self.results.open("ab"), self.path.open("a")
        last: Entry = self.entries[-1] if self.entries else {"size": 0, "elapsed": 0.0, "events": 0}
        self._file.seek(self._file.truncate(last["size"]))
        self.writer.elapsed, self.writer.events = last["elapsed"], last["events"]

    def close(self) -> None:
        self._lines.close()
        self._file.close()

    def append(self, text: str, entry: Entry) -> None:
        """The journal says first what is coming, so it can tell a write that was cut off from an edit."""
        part = encoded(text)
        entry |= _state(part, self._file.tell(), self.writer.elapsed, self.writer.events)
        self._lines.write(json.dumps(entry) + "\n")
        self._lines.flush()
        self._file.write(part)
        self._file.flush()
        self.entries.append(entry)

    def settle(self) -> None:
        """Store the entries, and leave one part for each file: none for an entry whose `file` is None."""
        parts = {each["file"]: (before, each) for before, each in pairwise(self.entries) if each["file"]}
        target = self.results.resolve()
        spare = target.with_name(f".{target.name}.settling")
        rewrite = len(parts) < len(self.entries) - 1
        entries = self._copy(list(parts.values()), spare) if rewrite else self.entries
        self._next.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
        if rewrite:
            shutil.copymode(target, spare)
            spare.replace(target)
        self._next.replace(self.path)
        self.entries = entries

    def _copy(self, parts: list[tuple[Entry, Entry]], target: Path) -> list[Entry]:
        entries = self.entries[:1]
        with self.results.open("rb") as old, target.open("wb") as new:
            new.write(old.read(entries[0]["size"]))
            for before, entry in parts:
                old.seek(before["size"])
                part = old.read(entry["size"] - before["size"])
                seconds, events = (entries[-1][name] - before[name] for name in ("elapsed", "events"))
                if seconds or events:
                    part = encoded(self.writer.shifted(part.decode(), seconds, events))
                entries.append(
                    entry | _state(part, new.tell(), entry["elapsed"] + seconds, entry["events"] + events)
                )
                new.write(part)
        return entries

    def _verified(self, path: Path) -> list[Entry]:
        entries = [json.loads(line) for line in path.read_text().split("\n")[:-1]]
        size = self.results.stat().st_size
        if size > entries[-1]["size"] or "settings" not in entries[0]:
            raise ValueError("the results were added to")
        if size < entries[-1]["size"]:
            entries.pop()
        if not entries:
            raise ValueError("the results lack their header")
        with self.results.open("rb") as file:
            for entry in entries:
                if entry["size"] > size or zlib.crc32(file.read(entry["size"] - file.tell())) != entry["crc"]:
                    raise ValueError("the results were edited")
        return entries


def _state(part: bytes, start: int, elapsed: float, events: int) -> Entry:
    return {"size": start + len(part), "elapsed": elapsed, "events": events, "crc": zlib.crc32(part)}
