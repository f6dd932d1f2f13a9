"""Tables as people save them: any usual separator or encoding, a title above the header, blank rows."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from uaf.errors import InputError

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")
MAX_TABLE_MB = 200
_HEADER_WITHIN = 30
Grid = list[list[str]]


@dataclass(frozen=True)
class Table:
    """`rows` pairs each row's number, as a spreadsheet shows it, with its cells by column key."""

    name: str
    header: list[str]
    rows: list[tuple[int, dict[str, str]]]


def key(name: str) -> str:
    """A name without its letter case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def tidy(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return "" if cell is None else str(cell).strip(" \t\r\n\xa0\ufeff\u200b")


def read_text(path: Path) -> str:
    text = from_bytes(path.read_bytes(), threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise InputError(f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252: save it as CSV UTF-8.")
    return str(text)


def read_table(path: Path, fit: Callable[[list[str]], int]) -> Table | None:
    """The table under the header that `fit` scores highest, or None if no row scores above 0."""
    if path.stat().st_size > MAX_TABLE_MB * 1e6:
        raise InputError(f"{path.name} is larger than the limit of {MAX_TABLE_MB} MB for a table.")
    candidates = (
        (fit([key(cell) for cell in cells]), index, grid)
        for grid in _grids(path)
        for index, cells in enumerate(grid[:_HEADER_WITHIN])
    )
    score, index, grid = max(candidates, key=lambda candidate: candidate[0], default=(0, 0, []))
    if score <= 0:
        return None
    header = [key(cell) for cell in grid[index]]
    rows = [
        (number, dict(zip(header, cells, strict=False)))
        for number, cells in enumerate(grid[index + 1 :], index + 2)
        if any(cells) and cells != grid[index]
    ]
    return Table(path.name, grid[index], rows)


def _grids(path: Path) -> Iterator[Grid]:
    """Each way to read the file: a workbook's sheets, or a text under each separator."""
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            from openpyxl import load_workbook

            with path.open("rb") as file:
                for sheet in load_workbook(file, read_only=True, data_only=True):
                    yield [[tidy(cell) for cell in cells] for cells in sheet.iter_rows(values_only=True)]
            return
        text = read_text(path)
        for separator in filter(text.__contains__, ",;\t|"):
            lines = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
            yield [[tidy(cell) for cell in cells] for cells in lines]
    except (zipfile.BadZipFile, KeyError, csv.Error):
        raise InputError(f"{path.name} is damaged, or is not a CSV, TSV or XLSX table.") from None


def number(cell: str) -> float:
    """A number with a decimal point or comma, or a time as [h:]m:s. Raises ValueError."""
    parts = cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").split(":")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(parts)))
