"""A text file or a workbook as rows of cells."""

import csv
import datetime
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import chardet

from uaf.errors import InputError

Grid = list[list[str]]
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be cp1252 cp1250 cp1251 gb18030 cp932".split()
_FORMULA_GUARD = re.compile(r"^'(?= *[=+@-])")  # our own exports write it


def tidy(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return "" if cell is None else _FORMULA_GUARD.sub("", str(cell).strip(" \t\r\n\xa0\ufeff\u200b"))


def read_text(path: Path) -> tuple[str, str]:
    """The text, and the name of its encoding where that is a guess."""
    content = path.read_bytes()
    guesses = chardet.detect_all(
        content, ignore_threshold=True, max_bytes=len(content) + 1, include_encodings=_ENCODINGS
    )
    best = max(
        guesses, key=lambda each: each["confidence"] * (1.1 if each["encoding"] == "Windows-1252" else 1)
    )
    encoding = best["encoding"] or "utf-8"
    try:
        text = content.decode(encoding)
    except UnicodeError:
        raise InputError(f"{path.name} is not text in a known encoding: save it as UTF-8.") from None
    return text, "" if text.isascii() or encoding.lower().startswith("utf") else encoding


def text_rows(text: str, separator: str) -> Iterator[list[str]]:
    """CSV, except that a stray quotation mark is a character and never swallows the rows after it."""
    lines, at, width = io.StringIO(text, newline="").readlines(), 0, 2
    while at < len(lines):
        rest = (lines[index] for index in range(at, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
            spanned = lines[at : at + reader.line_num]
            stray = len(spanned) > 1 and sum(_is_row(line, separator, width) for line in spanned) > 1
        except csv.Error:
            stray = True
        if stray:
            cells = split_line(lines[at], separator)
        at += 1 if stray else reader.line_num
        width = max(width, len(cells))
        yield [tidy(cell) for cell in cells]


def split_line(line: str, separator: str) -> list[str]:
    """Quotation marks count only around a whole cell."""
    mark = re.escape(separator)
    found = re.findall(f' *(?:"((?:[^"]|"")*)" *|([^{mark}]*)){mark}', line.rstrip("\r\n") + separator)
    return [tidy(quoted.replace('""', '"') or bare) for quoted, bare in found]


def _is_row(line: str, separator: str, width: int) -> bool:
    """Every row has a time or a file name, which a line of prose seldom has."""
    return line.count(separator) >= width - 1 and bool(re.search(r"\d|\.\w", line))


def workbook_sheets(path: Path) -> dict[str, Grid]:
    from openpyxl import load_workbook

    sheets = {}
    try:
        with path.open("rb") as file:
            for sheet in load_workbook(file, read_only=True, data_only=True):
                sheet.reset_dimensions()  # some programs state too few rows
                sheets[sheet.title] = [[_as_shown(cell) for cell in cells] for cells in sheet.iter_rows()]
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, SyntaxError):
        raise InputError(f"{path.name} is damaged, or is not an XLSX workbook.") from None
    return sheets


def _as_shown(cell: Any) -> str:
    """Excel stores a typed `0:05` as five minutes, but shows what was meant."""
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if not isinstance(value, datetime.timedelta):
        return tidy(value)
    minutes, seconds = divmod(value.total_seconds(), 60)
    shown = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
    return f"{shown}:{seconds:06.3f}" if seconds or "s" in cell.number_format.lower() else shown
