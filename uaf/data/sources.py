"""Work out what DATA is, and read it."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from uaf.data.columns import is_manifest
from uaf.data.finder import FileFinder
from uaf.data.folder import add_folder, add_manifests, tables_in
from uaf.data.parquet import fetch_dataset
from uaf.data.predictions import is_predictions, unchecked
from uaf.data.reviewed import add_reviewed
from uaf.data.rows import NAMED_IN_A_NOTE, Columns, Dataset, listed
from uaf.data.surveyed import is_survey
from uaf.data.table import TABLE_SUFFIXES
from uaf.data.tree import add_annotation_tables
from uaf.errors import InputError
from uaf.hub.ids import HUB_ID


def read_data(
    source: str | os.PathLike[str], columns: Columns | None = None, any_sounds: bool = False
) -> Dataset:
    """A table, a folder in a known layout, a reviewed survey, Parquet, or `owner/name[@revision]` on the Hub.

    With `any_sounds`, unlabelled recordings in a folder will do too: each is a kind of its own.
    """
    columns, path = columns or Columns(), Path(source).expanduser()
    data = Dataset(path.resolve().name)
    if not os.path.exists(path):
        hub_id = HUB_ID.fullmatch(os.fspath(source))
        if not hub_id or path.suffix.lower() in (*TABLE_SUFFIXES, ".parquet") or path.parent.is_dir():
            raise InputError(f"{source} was not found.")
        data.name, path = hub_id["repo"], fetch_dataset(hub_id["repo"], hub_id["revision"])
    finder = FileFinder(path if path.is_dir() else path.parent)
    if is_survey(path):
        add_reviewed(data, path, columns)
    elif path.is_dir():
        add_folder(data, finder, columns, any_sounds)
    else:
        _add_file(data, path, finder, columns)
    marked = {row.audio.path for row in data.rows if row.audio}
    data.without_calls = [path for path in dict.fromkeys(data.without_calls) if path not in marked]
    if data.without_calls:
        empty = listed(map(finder.name, data.without_calls), NAMED_IN_A_NOTE)
        data.notes.append(f"These hold no call, as their annotation tables are empty: {empty}.")
    data.note_left_out(dict(data.left_out))
    if not data.rows and not data.problems:
        refusal = f"{source} holds no labelled recordings: give a manifest, or a folder for each label."
        raise InputError("\n  ".join([refusal, *data.notes]))
    return data


def read_like(data: str | os.PathLike[str], columns: Columns, trained: Mapping[str, str]) -> Dataset:
    """By the columns that a model was `trained` on, where these data have them and no others are named."""
    likely = Columns(**{role: name or trained.get(role) for role, name in vars(columns).items()})
    if likely != columns:
        with suppress(InputError):
            return read_data(data, likely)
    return read_data(data, columns)


def _add_file(data: Dataset, path: Path, finder: FileFinder, columns: Columns) -> None:
    tables = tables_in(path, finder, columns)
    if not tables:
        wanted = (
            f"a column '{columns.file}'" if columns.file else "a file column (or name one with --file-column)"
        )
        raise InputError(
            f"{path.name} is not an annotation table, nor a CSV, TSV or XLSX table whose header has {wanted}."
        )
    if scored := list(filter(is_predictions, tables)):
        data.notes.append(unchecked(scored))
    if manifests := [table for table in tables if is_manifest(table, columns)]:
        if (error := add_manifests(data, manifests, finder, columns)) and not data.sources:
            raise error
        data.left_out |= {table.name: "it is not a manifest" for table in tables if table not in manifests}
    else:
        add_annotation_tables(data, tables, finder, columns)
