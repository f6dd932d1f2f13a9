"""A table with a row for each recording, call or photo."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from uaf.data.annotations import add_marks, read_marks
from uaf.data.columns import (
    MissingColumn,
    Values,
    chosen_columns,
    described_row,
    find_columns,
    names_files,
    no_column,
    no_label_column,
    read_labels,
    row_values,
    stretch,
)
from uaf.data.finder import FileFinder
from uaf.data.predictions import NOT_JUDGED, is_not_judged
from uaf.data.rows import Columns, Dataset, Row
from uaf.data.table import Table, key
from uaf.errors import InputError
from uaf.signal.decode import Clip
from uaf.signal.files import PHOTO_SUFFIXES, SOUND_SUFFIXES

_FILE_ROLES = {"file": SOUND_SUFFIXES, "photo": PHOTO_SUFFIXES, "annotations": {".txt"}}
_LIKE_A_START = re.compile("start|begin|onset")
Finders = dict[str, Callable[[str], Path]]


def add_table(data: Dataset, table: Table, finder: FileFinder, columns: Columns) -> None:
    """Add a table's rows. Its paths are relative to its folder. Named columns may be its annotations'."""
    roles = find_columns(table.keys, columns).keys()
    if not roles & {"label", "annotations"}:
        raise InputError(no_column(table, columns.label) if columns.label else no_label_column(table))
    named = {role: key(name) in table.keys for role, name in asdict(columns).items() if name}
    own = [role for role, here in named.items() if here]
    theirs = named.keys() - own if "annotations" in roles else ()
    found = chosen_columns(table, replace(columns, **dict.fromkeys(theirs)))
    if "start" not in found and (unread := next(filter(_LIKE_A_START.search, table.keys), None)):
        data.notes.append(
            f"The column '{table.title(unread)}' of {table.name} is not read as a time, so whole files are "
            "used. To pick calls, name two columns start and end."
        )
    data.sources[table.name] = table.title(found["label"]) if "label" in found else ""
    data.problems += table.problems
    data.notes += table.notes
    find = {
        role: finder.for_column(table.column(found[role]), table.path.parent, suffixes)
        for role, suffixes in _FILE_ROLES.items()
        if role in found
    }
    annotated = defaultdict(list)
    for origin, values, cells in row_values(table, found):
        if not values["annotations"] and is_not_judged(values["label"], cells.get("status")):
            data.left_out[origin] = NOT_JUDGED
            continue
        try:
            row = _row(origin, values, found, find)
            if values["annotations"]:
                annotated[find["annotations"](values["annotations"])].append(row)
            else:
                data.rows.append(row)
        except InputError as error:
            data.problems.append(f"{origin}: {error}")
        if values["licence"]:
            data.licences.add(values["licence"])
        if values["scientific"]:
            data.scientific[values["label"]] = values["scientific"]
    for path, rows in annotated.items():
        try:
            _add_annotations(data, path, rows, finder, columns, own)
        except MissingColumn:
            raise
        except InputError as error:
            data.problems += [f"{row.origin}: {error}" for row in rows]


def _row(origin: str, values: Values, found: dict[str, str], find: Finders) -> Row:
    if not values["file"] and not values["photo"]:
        raise InputError("no file is named.")
    if not values["label"] and not values["annotations"]:
        raise InputError("the label is empty.")
    row = described_row(origin, values)
    if values["file"]:
        row = row.with_file(find["file"](values["file"]))
    if values["photo"]:
        row = replace(row, photo=find["photo"](values["photo"]))
    if values["annotations"] and not row.audio:
        raise InputError("it has annotations but no recording.")
    if row.audio and (values["start"] or values["end"]):
        row = replace(row, audio=Clip(row.audio.path, *stretch(values, found)))
    return row


def _add_annotations(
    data: Dataset, path: Path, rows: list[Row], finder: FileFinder, columns: Columns, own: list[str]
) -> None:
    """`rows` all list this table. If it names its files, each mark goes with the row for its own."""
    listing = {os.path.realpath(row.audio.path): row for row in rows if row.audio}
    recordings = dict.fromkeys(row.audio.path for row in rows if row.audio)

    def row_of(recording: Path) -> Row:
        if os.path.realpath(recording) not in listing and len(listing) > 1:
            raise InputError(f"no row of the manifest lists {recording.name} with this table.")
        return listing.get(os.path.realpath(recording), rows[0])

    tables = read_labels(path, finder.name(path), Columns())
    if not tables:
        raise InputError(f"{path.name} is not a Raven, Audacity or CSV table with a start and an end.")
    for table in tables:
        for recording in [finder.namesake(path)] if names_files(table, Columns()) else recordings:
            add_marks(data, read_marks(table, recording, finder, columns, own), row_of)
