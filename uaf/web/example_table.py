"""An owner's `examples.csv`: the titles, true answers and credits of the files beside it."""

import csv
from collections.abc import Collection
from pathlib import Path

from uaf.errors import InputError
from uaf.web.real_examples import Row

TABLE = "examples.csv"
COLUMNS = ("file", "title", "animal", "truth", "trained", "sound", "author", "licence", "url")
_OTHER_NAMES = {"truth": "label", "licence": "license"}


def read_rows(folder: Path) -> list[Row]:
    """Each row has all of COLUMNS and no others. Its files are named as their ids are."""
    if not (folder / TABLE).is_file():
        return []
    from uaf.data.table import read_tables

    tables = read_tables(folder / TABLE, TABLE, lambda header: len(header) * ("file" in header))
    if not tables or tables[0].problems:
        raise InputError(tables[0].problems[0] if tables else f"{TABLE} needs a column named file.")
    rows = [
        {name: cells.get(name) or cells.get(_OTHER_NAMES.get(name, name), "") for name in COLUMNS}
        for _, cells in tables[0].rows
    ]
    for row in rows:
        for column in filter(row.get, ("file", "sound")):
            row[column] = Path(row[column].replace("\\", "/")).as_posix()
            if not (folder / row[column]).is_file():
                raise InputError(f"{TABLE} names {row[column]}, which is not in its folder.")
    return rows


def copy_rows(folder: Path, target: Path, names: Collection[str]) -> bool:
    """Write what the page uses of the table, for the files of these names. Says if there was any."""
    rows = [row | {"sound": row["sound"] * (row["sound"] in names)} for row in read_rows(folder)]
    if rows := [row for row in rows if row["file"] in names]:
        with (target / TABLE).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([COLUMNS, *(row.values() for row in rows)])
    return bool(rows)
