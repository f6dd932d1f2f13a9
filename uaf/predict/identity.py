"""Whether a file is the one that a journal's entry describes, wherever it lies now."""

import hashlib
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import Any, Literal

Entry = dict[str, Any]
_EDGE_BYTES = 1 << 16  # at each end, which a recorder may write again as a file grows
_READ_BYTES = 1 << 18


def places(files: Iterable[str]) -> Iterator[str]:
    """One spelling for each file, by whatever folder it was reached."""
    folders: dict[str, str] = {}
    for folder, name in map(os.path.split, files):
        if folder not in folders:
            folders[folder] = os.path.realpath(folder)
        yield os.path.join(folders[folder], name) if name else folders[folder]


def stamp(file: str) -> list[int] | None:
    with suppress(OSError):
        status = os.stat(file)
        return [status.st_size, status.st_mtime_ns]
    return None


def checksums(file: str, size: int, parts: int = 3) -> list[int]:
    """Of the start, the body and the end of the first `size` bytes. Empty if the file cannot be read."""
    edge, sums = min(_EDGE_BYTES, size // 4), []
    with suppress(OSError), open(file, "rb") as content:
        for length in (edge, size - 2 * edge, edge)[:parts]:
            crc = 0
            for done in range(0, length, _READ_BYTES):
                crc = zlib.crc32(content.read(min(_READ_BYTES, length - done)), crc)
            sums.append(crc)
        return sums
    return []


def first_id(entry: Entry) -> str:
    """A name that a recording keeps as it moves or grows, from where and what it was when first read."""
    return hashlib.sha256(ascii([entry["file"], entry["checksums"]]).encode()).hexdigest()[:16]


def compare(entry: Entry, file: str) -> Literal["same", "grown", "other"]:
    """By content. Version 1 kept no checksums, so its entries have only the size and the date."""
    was, now, before = entry["stamp"], stamp(file), entry.get("checksums")
    if was == now and (not before or checksums(file, was[0], 1) in (before[:1], [])):
        return "same"
    if not before or not now or now[0] < was[0] or (sums := checksums(file, was[0]))[1:2] != before[1:2]:
        return "other"
    return "same" if now[0] == was[0] and sums == before else "grown"


def moved(entries: Iterable[Entry], files: list[str]) -> dict[str, str]:
    """The new place of each entry whose file is gone from its own, and is among these."""
    gone = {each["file"]: each for each in entries if files and not os.path.exists(each["file"])}
    alike: dict[int, dict[object, dict[str, None]]] = {}  # by size, then by start or else by name and date
    for old, entry in gone.items():
        if (was := entry["stamp"]) and was[0]:
            sign = entry["checksums"][0] if entry.get("checksums") else (os.path.basename(old), was[1])
            alike.setdefault(was[0], {}).setdefault(sign, {})[old] = None
    moves: dict[str, str] = {}
    folders: dict[Path, Path] = {}  # each renamed folder, and what it was

    def by_folder(file: str) -> Iterator[str]:
        path = Path(file)
        olds = (str(folders[each] / path.relative_to(each)) for each in path.parents if each in folders)
        return (old for old in olds if old in gone and old not in moves)

    def by_content(file: str) -> Iterator[str]:
        if (now := stamp(file)) and now[0] in alike:
            for sign in ((os.path.basename(file), now[1]), *checksums(file, now[0], 1)):
                olds = alike[now[0]].get(sign, {})
                yield from (old for old in by_folder(file) if old in olds)
                yield from sorted(olds.keys() - moves.keys(), key=lambda old: -_shared_parts(old, file))

    unmatched = []
    for file in files if gone else []:
        if same := next((old for old in by_content(file) if compare(gone[old], file) == "same"), None):
            moves[same] = file
            if shared := _shared_parts(same, file):
                folders[Path(file).parents[shared - 1]] = Path(same).parents[shared - 1]
        else:
            unmatched.append(file)
    for file in unmatched if folders else []:  # those that failed or have grown went with their folders
        if former := next(by_folder(file), None):
            entry = gone[former]
            if not entry.get("checksums") or entry["partial"] or compare(entry, file) != "other":
                moves[former] = file
    return moves


def follow(entries: list[Entry], former: str | None, folder: str) -> None:
    """Point the entries at the files that were moved or copied along with the results, now in `folder`."""
    for entry, place in zip(entries, places([each["file"] for each in entries]), strict=True):
        entry["file"] = place
    if (former := former or _former_folder(entries, folder)) == folder:
        return
    for entry in (each for each in entries if Path(each["file"]).is_relative_to(former)):
        beside = str(Path(folder, Path(entry["file"]).relative_to(former)))
        if now := stamp(beside):
            entry["file"] = beside
            if "checksums" not in entry and entry["stamp"] and now[0] == entry["stamp"][0]:
                entry["stamp"] = now  # a copy has a new date


def _former_folder(entries: list[Entry], folder: str) -> str:
    """Version 1 did not store it. Its files, at their old sizes, lie in this folder as they lay in that."""
    sizes = {Path(each["file"]): each["stamp"][0] for each in entries if each["stamp"] and not each["failed"]}
    if sizes and not any(path.is_relative_to(folder) for path in sizes):
        common = Path(os.path.commonpath([path.parent for path in sizes]))
        for former in (common, *common.parents):
            stamps = (stamp(str(folder / path.relative_to(former))) for path in sizes)
            if all(now and now[0] == size for now, size in zip(stamps, sizes.values(), strict=True)):
                return str(former)
    return folder


def _shared_parts(old: str, new: str) -> int:
    """How many names two paths end in alike."""
    return len([*takewhile(bool, map(eq, Path(old).parts[:0:-1], Path(new).parts[:0:-1]))])
