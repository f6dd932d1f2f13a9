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
    paths = [path for path in finder.files if _is_table(path)]
    first = dict.fromkeys(path for path in paths if path.parent == finder.folder or is_parquet(path))
    tables, error = _read_tables(data, list(first), finder, columns)
    error = _add_best_manifests(data, tables, finder, columns) or error
    if data.rows or data.problems or data.without_calls:
        reason = f"the labels come from {listed(data.sources)}"
        data.left_out |= {
            name: reason
            for path in paths
            if path not in first and (name := finder.name(path)) not in data.sources
        }
        _name_unused(data, tables, finder, reason, "no usable row names it")
        return
    data.left_out |= dict.fromkeys(data.sources, "it has no rows")
    data.sources.clear()
    tables += _read_tables(data, [path for path in paths if path not in first], finder, columns)[0]
    if not read_catmeows(data, finder):
        add_tree(data, [table for table in tables if _marks_calls(table, columns)], finder, columns)
        tidy_ibc53(data)
    if columns != Columns() and set(data.sources) == {FOLDERS}:
        raise error or MissingColumn(f"{data.name} has no manifest, so it has no columns to choose from.")
    if any_sounds:
        _add_unlabelled(data, finder)
    if error and not data.rows and not data.problems:
        raise error
    _name_unused(
        data,
        tables,
        finder,
        "only the top folder's manifests are read",
        "no label folder or usable annotations",
    )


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


def _is_table(path: Path) -> bool:
    return (path.suffix.lower() in TABLE_SUFFIXES or is_parquet(path)) and not path.name.startswith(
        _EXCEL_LOCK
    )


def _read_tables(
    data: Dataset, paths: Sequence[Path], finder: FileFinder, columns: Columns
) -> tuple[list[Table], InputError | None]:
    """Their tables, and the first error."""
    tables: list[Table] = []
    first, shards = None, sum(map(is_parquet, paths))
    for path in paths:
        try:
            tables += tables_in(path, finder, columns, shards > 1)
        except InputError as error:
            if is_parquet(path) or _is_named_manifest(path, finder):
                raise
            data.left_out[finder.name(path)], first = str(error).rstrip("."), first or error
    return tables, first


def _add_best_manifests(
    data: Dataset, tables: Sequence[Table], finder: FileFinder, columns: Columns
) -> InputError | None:
    manifests = [table for table in tables if is_manifest(table, columns)]
    named = next((each.path for each in manifests if _is_named_manifest(each.path, finder)), None)
    data.left_out |= {
        each.name: PREDICTIONS for each in manifests if each.path != named and is_predictions(each)
    }
    manifests = [table for table in manifests if table.name not in data.left_out]
    error = add_manifests(data, [table for table in manifests if is_parquet(table.path)], finder, columns)
    if data.sources:
        return None
    others = [each for each in manifests if not is_parquet(each.path) and named in (None, each.path)]
    error = add_manifests(data, others, finder, columns) or error
    if error and named and not data.sources:
        raise error
    return error


def _marks_calls(table: Table, columns: Columns) -> bool:
    """A list of files and times without labels may be anything, such as our own counts."""
    found = find_columns(table.keys, columns)
    return "start" in found and ("label" in found or not is_manifest(table, columns))


def _add_unlabelled(data: Dataset, finder: FileFinder) -> None:
    used = {row.audio.path for row in data.rows if row.audio}
    data.rows += [
        Row(finder.name(path), path.name).with_file(path) for path in finder.sounds if path not in used
    ]
    data.without_calls = []


def _name_unused(
    data: Dataset, tables: Sequence[Table], finder: FileFinder, unread: str, unlisted: str
) -> None:
    """`unread` is the reason for a table, and `unlisted` for a recording or photo."""
    for name in (table.name for table in tables if table.name not in data.sources):
        if name not in data.left_out and not any(problem.startswith(name) for problem in data.problems):
            data.left_out[name] = unread
    used = {path for row in data.rows for path in (row.audio and row.audio.path, row.photo) if path}
    known = {
        os.path.realpath(path) for path in {*used, *data.without_calls, *(table.path for table in tables)}
    }
    for path in finder.files:
        if (
            os.path.realpath(path) in known
            or finder.name(path) in data.sources
            or path.name.startswith(_EXCEL_LOCK)
        ):
            continue
        if path in finder.sounds or is_photo(path):
            reason = unlisted
        elif path.suffix.lower() in _OTHER_TABLES:
            reason = "this format is not read; save it as CSV with the columns file, start, end and label"
        elif _is_table(path):
            reason = "its header names neither a file column nor a start and an end"
        else:
            reason = "not a recording, photo or table in a known format"
        data.left_out.setdefault(finder.name(path), reason)
