"""Tables that mark calls in long recordings: Raven's, Audacity's, and any other with a start and an end."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path, PureWindowsPath

from uaf.data.columns import (
    NAMES,
    MissingColumn,
    Values,
    chosen_columns,
    described_row,
    headings,
    is_raven,
    no_label_column,
    row_values,
    stretch,
)
from uaf.data.finder import FileFinder
from uaf.data.predictions import NOT_JUDGED, is_not_judged, is_predictions
from uaf.data.rows import Columns, Dataset, Row
from uaf.data.table import Table, is_number, key, number
from uaf.errors import InputError
from uaf.signal.decode import Clip

_NEVER_LABELS = ("view", "begin", "end", "note", "comment", "remark", "status", "annotator", "observer")
_SAME_TIME_S = 0.01
Selection = tuple[str, Values, Values]  # origin, cells by role, cells by column key


@dataclass
class Marks(Dataset):
    """One annotation table. Its rows may still lack a label."""

    recordings: set[Path] = field(default_factory=set)  # all that it speaks of, in good rows or bad
    no_label: str = "the label is empty."  # what to say of a row that gets none


def read_marks(
    table: Table, recording: Path | None, finder: FileFinder, columns: Columns, optional: Collection[str] = ()
) -> Marks:
    """Marks that name no file are in `recording`. Roles in `optional` may lack their named column."""
    marks = Marks(
        table.name, problems=list(table.problems), notes=list(table.notes), sources={table.name: ""}
    )
    marks.recordings.update([recording] if recording else [])
    if not table.rows:
        marks.without_calls += marks.recordings if not table.problems else []
        return marks
    try:
        found = _mark_columns(table, columns, optional)
    except MissingColumn:
        raise
    except InputError as error:
        marks.problems.append(str(error))
        return marks
    if "label" not in found:
        marks.no_label = no_label_column(table)
    elif not table.audacity and any(table.column(found["label"])):
        marks.sources[table.name] = table.title(found["label"])
    parts = _joined_tables(table, found)
    files = [values["file"] for part in parts for _, values, _ in part]
    find = _file_finder(table, files, finder) if any(files) else None
    runs_on = "beginfile" in table.keys or "beginpath" in table.keys
    for part in parts:
        several = len({values["file"] for _, values, _ in part}) > 1 or bool(recording and len(parts) == 1)
        for origin, values, cells in part:
            if is_not_judged(values["label"], cells.get("status")):
                marks.left_out[origin] = NOT_JUDGED
                continue
            try:
                path = find(values["file"]) if find and values["file"] else None if find else recording
                if path is None:
                    raise InputError("no file is named.")
                marks.recordings.add(path)
                clip = Clip(path, *stretch(values, found), _channel(table, cells))
                _check_offset(clip, values, later=several and path != recording and runs_on)
                _add_mark(marks, replace(described_row(origin, values), audio=clip), values["scientific"])
            except InputError as error:
                marks.problems.append(f"{origin}: {error}")
    return marks


def add_marks(data: Dataset, marks: Marks, recording_of: Callable[[Path], Row]) -> None:
    """What a mark does not say comes from its recording: the label, group, site, split, photo and place."""
    data.add(marks.with_rows([]))
    for mark in marks.rows:
        assert mark.audio is not None
        own = {name: value for name, value in vars(mark).items() if value}
        try:
            row = replace(recording_of(mark.audio.path), **own)
            if not row.label:
                raise InputError(marks.no_label)
            data.rows.append(row)
        except InputError as error:
            data.problems.append(f"{mark.origin}: {error}")


def _check_offset(clip: Clip, values: Values, later: bool) -> None:
    """Raven's times run on from file to file, and files without a mark are not in the table.

    `later` says that the clip's file may not be the first.
    """
    if not values["fileoffset"]:
        if later:
            raise InputError(
                f"its time in {clip.path.name} is unknown: add the column File Offset (s) in Raven."
            )
    elif not values["file"] and abs(clip.start - number(values["start"])) > _SAME_TIME_S:
        raise InputError(f"it is in a later file than {clip.path.name}: add the column Begin File in Raven.")


def _add_mark(marks: Marks, row: Row, scientific: str) -> None:
    if row.label.endswith("?"):
        marks.left_out[row.origin] = "a question mark says that the label is unsure"
        return
    marks.rows.append(row)
    if scientific:
        marks.scientific[row.label] = scientific


def _mark_columns(table: Table, columns: Columns, optional: Collection[str]) -> dict[str, str]:
    """One label column serves the whole table, so that a remark never stands in for a missing label."""
    absent = [role for role in optional if key(getattr(columns, role)) not in table.keys]
    found = chosen_columns(table, replace(columns, **dict.fromkeys(absent + ["label"] * table.audacity)))
    found.pop("annotations", None)
    if table.audacity:
        return found
    if columns.label:
        return {role: name for role, name in found.items() if role != "label" or role not in absent}
    known = [name for name in NAMES["label"].split() if name in table.keys]
    if filled := [name for name in known if any(table.column(name))]:
        if filled[0] == "annotation" != known[0]:
            raise InputError(
                f"{table.name} has text under Annotation but none under {table.title(known[0])}: name one of "
                f"{headings(table)} with --label-column."
            )
        return found | {"label": filled[0]}
    unknown = [
        name for name in table.keys if name not in found.values() and not name.startswith(_NEVER_LABELS)
    ]
    if any(all(cell and not is_number(cell) for cell in table.column(name)) for name in unknown):
        raise InputError(no_label_column(table))
    return found


def _joined_tables(table: Table, found: dict[str, str]) -> list[list[Selection]]:
    """Raven repeats a selection for each view. Where a number comes again for another, a new table begins."""
    parts: list[list[Selection]] = [[]]
    seen: dict[tuple[str, ...], Values] = {}
    numbers: set[str] = set()
    for origin, values, cells in row_values(table, found):
        if is_raven(table) and not Path(values["file"]).name:
            values["file"] = cells.get("beginfile", "")
        if selection := cells.get("selection"):
            same = (selection, cells.get("channel", ""), values["file"], values["start"], values["end"])
            twin = seen.setdefault(same, values)
            if twin is not values and len({twin["label"], values["label"]} - {""}) < 2:
                twin["label"] = twin["label"] or values["label"]
                continue
            if selection in numbers and _when(parts[-1][-1][1]) != _when(values):
                parts.append([])
                numbers.clear()
            numbers.add(selection)
        parts[-1].append((origin, values, cells))
    return parts


def _when(values: Values) -> tuple[str, str]:
    return values["file"], values["start"]


def _file_finder(table: Table, cells: list[str], finder: FileFinder) -> Callable[[str], Path]:
    near, several = table.path.parent, len({PureWindowsPath(cell).name for cell in cells}) > 1
    find = finder.for_column(
        cells, near, anywhere=several or any("/" in cell or "\\" in cell for cell in cells)
    )

    @cache
    def local(cell: str) -> Path:
        try:
            return finder.own_copy(find(cell))
        except InputError:
            if is_predictions(table) and os.path.isfile(cell):  # our export has the paths as they were given
                return finder.own_copy(Path(cell))
            raise

    return local


def _channel(table: Table, cells: Values) -> int | None:
    """Detectors, ours included, write channel 1 for the mix of all channels."""
    if not is_raven(table) or not (cell := cells.get("channel")):
        return None
    if not is_number(cell) or (channel := number(cell)) < 1 or not channel.is_integer():
        raise InputError(f"the channel '{cell}' is not a number from 1.")
    return None if channel == 1 and {"confidence", "status"} & cells.keys() else int(channel) - 1
