"""Tables as people save them: any usual separator or encoding, a title above the header, blank rows."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

from uaf.data.cells import Grid, read_text, split_line, text_rows, workbook_sheets
from uaf.data.rows import listed
from uaf.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES)
MAX_TABLE_MB = 200
SCORE = re.compile(r"0?[.,]\d+|1[.,]0+|[\d.,]+ ?%")
_HEADER_WITHIN = 30
Fit = Callable[[list[str]], int]


@dataclass(eq=False)
class Table:
    """`rows` pairs each row's number, as a spreadsheet shows it, with its cells by column key."""

    path: Path
    name: str
    header: list[str]
    rows: list[tuple[int, dict[str, str]]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # rows that could not be split into columns
    notes: list[str] = field(default_factory=list)
    audacity: bool = False  # then the header is ours

    @cached_property
    def keys(self) -> list[str]:
        return [key(name) for name in self.header]

    def column(self, name: str) -> list[str]:
        return [cells.get(name, "") for _, cells in self.rows]

    def title(self, name: str) -> str:
        return self.header[self.keys.index(name)]


def key(name: str) -> str:
    """A name without its letter case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def number(cell: str) -> float:
    """A number with a decimal point or comma, or a time as [h:]m:s. Raises ValueError."""
    parts = unicodedata.normalize("NFKC", cell).replace(",", ".").replace("\N{MINUS SIGN}", "-").split(":")
    size = sum(abs(float(part)) * 60**place for place, part in enumerate(reversed(parts)))
    if not math.isfinite(size):
        raise ValueError(cell)
    return -size if parts[0].startswith("-") else size


def is_number(cell: str) -> bool:
    try:
        number(cell)
    except ValueError:
        return False
    return True


def read_tables(path: Path, name: str, fit: Fit) -> list[Table]:
    """Each sheet under the header that `fit` scores highest, if above 0. Or else an Audacity label track."""
    try:
        if path.stat().st_size > MAX_TABLE_MB * 1e6:
            raise InputError(f"{path.name} is larger than the limit of {MAX_TABLE_MB} MB for a table.")
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            return _workbook_tables(path, name, fit)
        text, guessed = read_text(path)
    except OSError as error:
        raise InputError(f"{path.name} cannot be opened: {error.strerror}.") from None
    separator = max(",;\t|", key=lambda each: _header(text_rows(text, each), fit)[0])
    table = _table(path, name, text_rows(text, separator), fit) or _label_track(path, name, text)
    if table and guessed:
        odd = dict.fromkeys(cell for _, cells in table.rows for cell in cells.values() if not cell.isascii())
        table.notes.append(
            f"{name} is not Unicode, and was read as {guessed}{f' ({listed(odd)})' * bool(odd)}. "
            "If its text looks wrong, save it as UTF-8."
        )
    return [table] if table else []


def _workbook_tables(path: Path, name: str, fit: Fit) -> list[Table]:
    sheets = {title: grid for title, grid in workbook_sheets(path).items() if any(map(any, grid))}
    names = {title: f"{name} sheet '{title}'" if len(sheets) > 1 else name for title in sheets}
    found = {title: _table(path, names[title], grid, fit) for title, grid in sheets.items()}
    tables = [table for table in found.values() if table]
    if tables and (unread := [names[title] for title in sheets if not found[title]]):
        tables[0].notes.append(f"Left out (no header that names files or times): {', '.join(unread)}.")
    return tables


def _header(rows: Iterable[list[str]], fit: Fit) -> tuple[int, int]:
    """The best score, and the index of the first row that has it."""
    scores = [fit([key(cell) for cell in cells]) for cells in islice(rows, _HEADER_WITHIN)] or [0]
    return max(scores), scores.index(max(scores))


def _table(path: Path, name: str, rows: Iterable[list[str]], fit: Fit) -> Table | None:
    rows = iter(rows)
    grid: Grid = list(islice(rows, _HEADER_WITHIN))
    score, index = _header(grid, fit)
    if score <= 0:
        return None
    table = Table(path, name, grid[index])
    keys, is_text = table.keys, path.suffix.lower() not in WORKBOOK_SUFFIXES
    for line, cells in enumerate([*grid[index + 1 :], *rows], index + 2):
        if is_text and any(cells[len(keys) :]):
            table.problems.append(
                f"{name} row {line}: it has more cells than the header: put quotes around a cell that "
                "holds the separator."
            )
        elif any(cells) and cells != table.header:
            table.rows.append((line, dict(zip(keys, cells, strict=False))))
    return table


def _label_track(path: Path, name: str, text: str) -> Table | None:
    """Audacity writes start, end and label between tabs. Detectors add a score, and people a header."""
    if path.suffix.lower() not in (".txt", ".tsv"):
        return None
    lines = {
        line: split_line(each, "\t")
        for line, each in enumerate(re.split("\r\n?|\n", text), 1)
        if each.strip() and not each.startswith("\\")  # a backslash starts a line of frequencies
    }
    timed = [line for line, cells in lines.items() if len(cells) > 1 and all(map(is_number, cells[:2]))]
    if lines and not timed:
        return None
    above = [cells for line, cells in lines.items() if line < timed[0]]
    if 2 * len(timed) < len(lines) - len(above):
        return None
    table = Table(path, name, ["start", "end", "label"], audacity=True)
    for line, cells in lines.items():
        if line >= timed[0] or any(map(is_number, cells[:2])):
            label = next((cell for cell in cells[2:] if not SCORE.fullmatch(cell)), "")
            score = next(filter(SCORE.fullmatch, cells[2:]), "")
            start, end, *_ = (*cells, "")
            table.rows.append((line, {"start": start, "end": end, "label": label, "score": score}))
    table.header += ["score"] * any(table.column("score"))
    return table
