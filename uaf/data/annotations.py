"""Raven selection tables and Audacity label tracks, which pick calls out of a long recording."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from uaf.data.rows import Columns, Row
from uaf.data.table import Table, key, number, read_table, read_text
from uaf.errors import InputError
from uaf.signal.decode import Clip

_RAVEN_LABELS = ("annotation", "label", "class", "calltype", "species", "commonname", "context")
Mark = tuple[int, float, float, str, dict[str, str]]  # line, start, end, label, other cells


def read_raven(path: Path) -> Table | None:
    return read_table(
        path, lambda header: {"begintimes", "endtimes"} <= set(header) and "selection" in header
    )


def is_annotation(path: Path) -> bool:
    """Whether a text file beside a recording marks calls in it, unlike a recorder's log."""
    try:
        return read_raven(path) is not None or next(_audacity_marks(path), None) is not None
    except (InputError, ValueError):
        return False


def read_annotations(path: Path, recording: Row, columns: Columns) -> list[Row]:
    """A row for each mark. A mark with no text takes the recording's label."""
    assert recording.audio is not None
    raven, rows = read_raven(path), []
    try:
        marks = list(_raven_marks(raven, columns) if raven else _audacity_marks(path))
    except (ValueError, KeyError):
        raise InputError(f"{path.name} is not a Raven or Audacity file with a time in every row.") from None
    for line, start, end, label, cells in marks:
        origin, audio = f"{path.name} row {line}", recording.audio.path
        if named := PureWindowsPath(cells.get("beginpath") or cells.get("beginfile") or "").name:
            audio = audio.with_name(named) if audio.with_name(named).exists() else audio
        if not 0 <= start < end < math.inf:
            raise InputError(f"{origin} does not end after it starts.")
        if not label and not recording.label:
            raise InputError(f"{origin} has no label.")
        row = replace(recording, origin=origin, label=label or recording.label, audio=Clip(audio, start, end))
        rows.append(replace(row, group=cells.get(key(columns.group or "individual")) or row.group))
    return rows


def _raven_marks(table: Table, columns: Columns) -> Iterator[Mark]:
    """Raven repeats a selection for each view, and over several files its times accumulate."""
    names = [key(columns.label)] if columns.label else _RAVEN_LABELS
    for line, cells in {cells["selection"]: (line, cells) for line, cells in table.rows}.values():
        begin, end = number(cells["begintimes"]), number(cells["endtimes"])
        start = number(cells["fileoffsets"]) if cells.get("fileoffsets") else begin
        yield line, start, start + end - begin, next(filter(None, map(cells.get, names)), ""), cells


def _audacity_marks(path: Path) -> Iterator[Mark]:
    for line, text in enumerate(read_text(path).splitlines(), 1):
        if text.strip() and not text.startswith("\\"):  # a backslash starts a line of frequencies
            start, end, *label = text.split("\t", 2)
            yield line, number(start), number(end), "".join(label).strip(), {}
