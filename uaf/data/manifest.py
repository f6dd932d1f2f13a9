"""A table with a row for each recording, call or photo."""

import math
import os
import unicodedata
from collections import defaultdict
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

from uaf.data.annotations import read_annotations
from uaf.data.rows import Columns, Dataset, Row
from uaf.data.table import Table, key, number, read_table
from uaf.errors import InputError
from uaf.signal.decode import Clip
from uaf.signal.files import visible_files

# The names that each role goes by, best first.
_NAMES = {
    "file": "file filename filepath path audio audiofile audiofilename audiopath recording sound wav clip",
    "photo": "photo photofile image imagefile picture",
    "label": "label class context category behaviour behavior calltype species commonname",
    "group": "group groupid animal animalid individual individualid subject subjectid",
    "site": "site lab farm",
    "split": "split subset partition",
    "start": "start starts starttime starttimes begin begins begintime begintimes onset onsets",
    "end": "end ends endtime endtimes stop offset offsets",
    "latitude": "latitude lat",
    "longitude": "longitude lon lng long",
    "scientific": "scientificname",
    "annotations": "annotations annotationfile selections selectiontable",
}
SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "val", "valid", "dev"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def find_columns(header: list[str], columns: Columns) -> dict[str, str]:
    """The key of the column in each role."""
    asked = {role: key(name) for role, name in asdict(columns).items() if name}
    found = {role: name for role, name in asked.items() if name in header}
    for role, names in _NAMES.items():
        usual = [name for name in names.split() if name in header and name not in asked.values()]
        if usual and role not in asked:
            found[role] = usual[0]
    return found


def read_manifest_table(path: Path, columns: Columns) -> Table | None:
    def fit(header: list[str]) -> int:
        found = find_columns(header, columns)
        return len(found) if found.keys() & {"file", "photo"} and len(header) > 1 else 0

    return read_table(path, fit)


def add_table(data: Dataset, table: Table, folder: Path, columns: Columns) -> None:
    """Add a table's rows. Its paths are relative to `folder`."""
    header = [key(name) for name in table.header]
    found, has = find_columns(header, columns), ", ".join(filter(None, table.header))
    for role, name in asdict(columns).items():
        if name and role not in found:
            raise InputError(f"{table.name} has no column '{name}'; it has {has}.")
    if not found.keys() & {"label", "annotations"}:
        raise InputError(f"{table.name} has no label column: name one of {has} with --label-column.")
    if repeated := [name for name in found.values() if header.count(name) > 1]:
        raise InputError(f"{table.name} has two columns named '{repeated[0]}'.")
    finder = FileFinder(folder)
    for line, cells in table.rows:
        values = defaultdict(str, {role: cells.get(name, "") for role, name in found.items()})
        origin = f"{table.name} row {line}"
        try:
            row = _row(origin, values, finder)
            if values["annotations"]:
                data.rows += read_annotations(finder.find(values["annotations"]), row, columns)
            else:
                data.rows.append(row)
        except InputError as error:
            data.problems.append(f"{origin}: {error}")
        if values["scientific"]:
            data.scientific[values["label"]] = values["scientific"]


def _row(origin: str, values: dict[str, str], finder: "FileFinder") -> Row:
    if not values["file"] and not values["photo"]:
        raise InputError("no file is named.")
    if not values["label"] and not values["annotations"]:
        raise InputError("the label is empty.")
    if values["split"] and key(values["split"]) not in SPLITS:
        raise InputError(f"the split '{values['split']}' is not train, validation or test.")
    split = SPLITS.get(key(values["split"]), "")
    row = Row(origin, values["label"], group=values["group"], site=values["site"], split=split)
    if values["file"]:
        row = row.with_file(finder.find(values["file"]))
    if values["photo"]:
        row = replace(row, photo=finder.find(values["photo"]))
    if row.audio and (values["start"] or values["end"]):
        start, end = _pair(values, "start", "end")
        if not 0 <= start < end < math.inf:
            raise InputError(f"the end ({end:g} s) must come after the start ({start:g} s).")
        row = replace(row, audio=Clip(row.audio.path, start, end))
    if values["latitude"] or values["longitude"]:
        north, east = _pair(values, "latitude", "longitude")
        if not (abs(north) <= 90 and abs(east) <= 180):
            raise InputError(f"{north:g}, {east:g} is not a latitude and longitude in degrees.")
        row = replace(row, location=(north, east))
    return row


def _pair(values: dict[str, str], first: str, second: str) -> tuple[float, float]:
    try:
        return number(values[first]), number(values[second])
    except ValueError:
        raise InputError(
            f"{first} and {second} must both be numbers, not '{values[first]}' and '{values[second]}'."
        ) from None


class FileFinder:
    """Finds the file that a cell means, though it was typed on another machine or in another case."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def find(self, cell: str) -> Path:
        typed = Path(cell.strip('"').replace("\\", "/"))
        if os.path.isfile(self.folder / typed):
            return self.folder / typed
        parts = _folded(typed)
        candidates = self._by_name.get(parts[-1], []) if parts else []
        # A relative path must match whole: `dog/1.wav` never stands in for a missing `cat/1.wav`.
        foreign = typed.is_absolute() or ":" in cell[:2]
        for depth in range(len(parts), 0 if foreign else len(parts) - 1, -1):
            matches = [
                path
                for path, own in candidates
                if own[:-1] == parts[-depth:-1] or (depth == len(parts) and own[-depth:-1] == parts[:-1])
            ]
            if len(matches) > 1:
                raise InputError(f"{cell} could mean {len(matches)} files: give its folder and suffix.")
            if matches:
                return matches[0]
        if foreign and len(candidates) == 1:
            return candidates[0][0]
        raise InputError(f"{cell} was not found.")

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[Path, tuple[str, ...]]]]:
        index = defaultdict(list)
        for path in visible_files(self.folder):
            parts = _folded(path.relative_to(self.folder))
            for name in {parts[-1], Path(parts[-1]).stem}:
                index[name].append((path, parts))
        return index


def _folded(path: Path) -> tuple[str, ...]:
    return tuple(unicodedata.normalize("NFC", part).casefold() for part in path.parts)
