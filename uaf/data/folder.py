"""Choose what in a folder gives the labels. Every other file is named, with the reason."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from uaf.data.columns import MissingColumn, find_columns, is_manifest, read_labels
from uaf.data.finder import FileFinder
from uaf.data.layouts import add_published_table, read_catmeows, tidy_ibc53
from uaf.data.manifest import add_table
from uaf.data.parquet import is_parquet, read_parquet
from uaf.data.predictions import PREDICTIONS, is_predictions
from uaf.data.rows import FOLDERS, Columns, Dataset, Row, listed
from uaf.data.table import TABLE_SUFFIXES, Table
from uaf.data.tree import add_tree
from uaf.errors import InputError
from uaf.signal.files import is_photo

_OTHER_TABLES = ".textgrid .eaf .svl .jams .json .jsonl .xls .ods .numbers".split()
_EXCEL_LOCK = "~$"


def add_folder(data: Dataset, finder: FileFinder, columns: Columns, any_sounds: bool) -> None:
    """The labels come from the first of: Parquet, `manifest.*`, other manifests, names and annotations."""
    tables, error = _read_tables(data, finder, columns)
    manifests = [table for table in tables if is_manifest(table, columns)]
    stored = [table for table in manifests if is_parquet(table.path)]
    top = [table for table in manifests if table.path.parent == finder.folder and table not in stored]
    named = next((table.path for table in top if _is_named_manifest(table.path, finder)), None)
    guesses = [table for table in (*stored, *top) if table.path != named and is_predictions(table)]
    data.left_out |= {table.name: PREDICTIONS for table in guesses}
    for choice in (stored, [table for table in top if named in (None, table.path)]):
        chosen = [table for table in choice if table not in guesses]
        error = add_manifests(data, chosen, finder, columns) or error
        if data.sources:
            unread, unlisted = f"the labels come from {listed(data.sources)}", "no usable row names it"
            break
        if error and any(table.path == named for table in chosen):
            raise error
    else:
        unread, unlisted = "a manifest belongs in the top folder", "no label folder or usable annotations"
        timed = [table for table in tables if "start" in find_columns(table.keys, columns)]
        _add_without_manifest(
            data, [table for table in timed if table not in top or table in guesses], finder, columns
        )
        if any_sounds:
            _add_unlabelled(data, finder)
        if error and not data.rows and not data.problems:
            raise error
    _name_unused_tables(data, tables, unread)
    _name_unused_files(data, tables, finder, unlisted)


def tables_in(path: Path, finder: FileFinder, columns: Columns, split_by_name: bool = False) -> list[Table]:
    if not is_parquet(path):
        return read_labels(path, finder.name(path), columns)
    table = read_parquet(path, finder.name(path), split_by_name)
    return [table] if is_manifest(table, columns) else []


def add_manifests(
    data: Dataset, tables: Sequence[Table], finder: FileFinder, columns: Columns
) -> InputError | None:
    """Returns the first error in a header."""
    first = None
    for table in tables:
        embedded = is_parquet(table.path) and "audio" in table.header and not columns.file
        try:
            if not add_published_table(data, table, finder, columns):
                add_table(data, table, finder, replace(columns, file="audio") if embedded else columns)
        except MissingColumn:
            raise
        except InputError as error:
            data.left_out[table.name], first = str(error).rstrip("."), first or error
    return first


def _is_named_manifest(path: Path, finder: FileFinder) -> bool:
    return path.parent == finder.folder and path.stem.lower() == "manifest"


def _read_tables(
    data: Dataset, finder: FileFinder, columns: Columns
) -> tuple[list[Table], InputError | None]:
    """Every table, and the first error."""
    tables: list[Table] = []
    first, shards = None, sum(map(is_parquet, finder.files))
    for path in finder.files:
        if path.suffix.lower() in (*TABLE_SUFFIXES, ".parquet") and not path.name.startswith(_EXCEL_LOCK):
            try:
                tables += tables_in(path, finder, columns, shards > 1)
            except InputError as error:
                if is_parquet(path) or _is_named_manifest(path, finder):
                    raise
                data.left_out[finder.name(path)], first = str(error).rstrip("."), first or error
    return tables, first


def _add_without_manifest(
    data: Dataset, tables: Sequence[Table], finder: FileFinder, columns: Columns
) -> None:
    if read_catmeows(data, finder):
        return
    add_tree(data, tables, finder, columns)
    tidy_ibc53(data)
    if columns != Columns() and set(data.sources) == {FOLDERS}:
        raise MissingColumn(f"{data.name} has no manifest, so it has no columns to choose from.")


def _add_unlabelled(data: Dataset, finder: FileFinder) -> None:
    used = {row.audio.path for row in data.rows if row.audio}
    data.rows += [
        Row(finder.name(path), path.name).with_file(path) for path in finder.sounds if path not in used
    ]
    data.without_calls = []


def _name_unused_tables(data: Dataset, tables: Sequence[Table], reason: str) -> None:
    for name in (table.name for table in tables if table.name not in data.sources):
        if name not in data.left_out and not any(problem.startswith(name) for problem in data.problems):
            data.left_out[name] = reason


def _name_unused_files(data: Dataset, tables: Sequence[Table], finder: FileFinder, unlisted: str) -> None:
    used = {path for row in data.rows for path in (row.audio and row.audio.path, row.photo) if path}
    known = {
        os.path.realpath(path) for path in {*used, *data.without_calls, *(table.path for table in tables)}
    }
    for path in finder.files:
        if os.path.realpath(path) in known or path.name.startswith(_EXCEL_LOCK):
            continue
        if path in finder.sounds or is_photo(path):
            reason = unlisted
        elif path.suffix.lower() in _OTHER_TABLES:
            reason = "this format is not read; save it as CSV with the columns file, start, end and label"
        elif path.suffix.lower() in (*TABLE_SUFFIXES, ".parquet"):
            reason = "its header names neither a file column nor a start and an end"
        else:
            reason = "not a recording, photo or table in a known format"
        data.left_out.setdefault(finder.name(path), reason)
