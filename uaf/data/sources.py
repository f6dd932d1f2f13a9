"""Work out what DATA is, and read it."""

import os
from collections import defaultdict
from pathlib import Path

from uaf.checkpoint.locate import HUB_ID
from uaf.data.annotations import is_annotation, read_annotations, read_raven
from uaf.data.layouts import KEYED_LAYOUTS, read_catmeows, tidy_ibc53
from uaf.data.manifest import SPLITS, add_table, read_manifest_table
from uaf.data.rows import Columns, Dataset, Row
from uaf.data.table import TABLE_SUFFIXES
from uaf.errors import InputError
from uaf.signal.files import is_photo, is_sound, visible_files


def read_data(
    source: str | os.PathLike[str], columns: Columns | None = None, any_sounds: bool = False
) -> Dataset:
    """A manifest, a folder in any known layout, a Parquet file, or `owner/name[@revision]` on the Hub.

    With `any_sounds`, a folder of unlabelled recordings will do too: each is a kind of its own.
    """
    columns, path = columns or Columns(), Path(source).expanduser()
    data = Dataset(path.resolve().name)
    if not os.path.exists(path):
        hub_id = HUB_ID.fullmatch(os.fspath(source))
        if not hub_id or path.suffix.lower() in (*TABLE_SUFFIXES, ".parquet") or path.parent.is_dir():
            raise InputError(f"{source} was not found.")
        from uaf.data.parquet import fetch_dataset

        data.name, path = hub_id["repo"], fetch_dataset(hub_id["repo"], hub_id["revision"])
    if path.is_dir():
        _add_folder(data, path, columns)
    elif not _add_file(data, path, columns):
        wanted = (
            f"a column '{columns.file}'" if columns.file else "a file column (or name one with --file-column)"
        )
        raise InputError(f"{path.name} is not a CSV, TSV or XLSX table whose header has {wanted}.")
    if any_sounds and path.is_dir() and not data.rows:
        data.rows = [
            Row(file.name, file.name).with_file(file) for file in visible_files(path) if is_sound(file)
        ]
    if not data.rows and not data.problems:
        raise InputError(
            f"{source} holds no labelled recordings: give a manifest, or a folder for each label."
        )
    return data


def _add_file(data: Dataset, path: Path, columns: Columns, among: int = 1) -> bool:
    if path.suffix.lower() == ".parquet":
        from uaf.data.parquet import add_parquet

        add_parquet(data, path, columns, split_by_name=among > 1)
        return True
    if (layout := KEYED_LAYOUTS.get(path.name.lower())) and layout(data, path.parent, columns):
        return True
    table = None if read_raven(path) else read_manifest_table(path, columns)
    if table:
        add_table(data, table, path.parent, columns)
    return table is not None


def _add_folder(data: Dataset, folder: Path, columns: Columns) -> None:
    files = list(visible_files(folder))
    tables = [path for path in files if path.parent == folder and path.suffix.lower() in TABLE_SUFFIXES]
    tables = [path for path in tables if not path.name.startswith("~$")]  # Excel's lock files
    tables = [path for path in tables if path.stem.lower() == "manifest"][:1] or tables
    tables = [path for path in files if path.suffix.lower() == ".parquet"] or tables
    unusable = None
    for table in tables:
        try:
            _add_file(data, table, columns, len(tables))
        except InputError as error:
            if columns != Columns() or table.stem.lower() == "manifest" or table.suffix == ".parquet":
                raise
            unusable = error
    if data.rows or data.problems or read_catmeows(data, folder, columns):
        return
    _add_tree(data, folder, files, columns)
    tidy_ibc53(data)
    if unusable and not data.rows:
        raise unusable
    if unusable:
        data.notes.append(f"Labels come from the folders, because {unusable}")


def _add_tree(data: Dataset, folder: Path, files: list[Path], columns: Columns) -> None:
    """`[split/]label/[group/]file`, or recordings with their annotation files beside them."""
    marks = defaultdict(list)
    sounds = {path.with_suffix(""): path for path in files if is_sound(path)}
    for text in (path for path in files if path.suffix.lower() == ".txt"):
        names = text.name.split(".")
        stems = (text.with_name(".".join(names[:count])) for count in range(len(names) - 1, 0, -1))
        if (sound := next(filter(None, map(sounds.get, stems)), None)) and is_annotation(text):
            marks[sound].append(text)
    if not marks and (columns.label or columns.group or columns.site):
        raise InputError(f"{folder.name} has no manifest, so it has no columns to choose from.")
    strays = 0
    for path in (path for path in files if is_photo(path) or is_sound(path)):
        *parents, _ = path.relative_to(folder).parts
        split = SPLITS[parents.pop(0).lower()] if parents and parents[0].lower() in SPLITS else ""
        label, group, *_ = ("", *parents, "") if marks else (*parents, "", "")
        row = Row(path.relative_to(folder).as_posix(), label, group=group, split=split).with_file(path)
        for text in marks.get(path, []):
            try:
                data.rows += read_annotations(text, row, columns)
            except InputError as error:
                data.problems.append(str(error))
        if label:
            data.rows.append(row)
        elif path not in marks:
            strays += 1
    if strays:
        data.notes.append(f"{strays} files have no label folder or annotations and are left out.")
