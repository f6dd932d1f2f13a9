"""What the output formats share."""

import csv
import io
from collections.abc import Iterable, Sequence

from uaf.checkpoint.config import Config
from uaf.predict.coverage import unjudged
from uaf.predict.result import MOST_LABELS, Record

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Writer:
    """It counts the seconds and events that it has written, since some formats run on from file to file."""

    suffix = ".txt"
    version = 2  # results begun as version 1 keep its columns, which hold no event's status

    def __init__(self, config: Config) -> None:
        self.config, self.elapsed, self.events = config, 0.0, 0

    @property
    def credit(self) -> str:
        return credit_line(self.config)

    @property
    def _wide(self) -> bool:
        """Whether every label can have its own columns."""
        return len(self.config.labels) <= MOST_LABELS or self.version == 1

    def header(self) -> str:
        return ""

    def write(self, record: Record) -> str:
        text = self._lines(record)
        self.elapsed += record["duration"] or 0
        self.events += len(record["events"]) + len(unjudged(record))
        return text

    def shifted(self, text: str, seconds: float, events: int) -> str:
        """What `write` gave, had so many more seconds and events come before."""
        return text

    def _lines(self, record: Record) -> str:
        raise NotImplementedError

    def _newer(self, *cells: object) -> tuple[object, ...]:
        """Cells of the columns that version 1 lacks."""
        return cells if self.version > 1 else ()

    def _credited(self, cell: str) -> tuple[object, ...]:
        """A cell of the last column, which only a model with another's network has."""
        return self._newer(cell) if self.config.credit else ()

    def _counts(self, counts: Iterable[int], complete: bool) -> list[int | None]:
        """Zero is written only where all the sound was judged."""
        return [count if count or complete else None for count in counts]


def credit_line(config: Config) -> str:
    return config.credit and f"Sound is analysed with {config.credit}."


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


def timed_rows(record: Record) -> list[Record]:
    """The events and the stretches that were not judged, in order of time."""
    rows = [*record["events"], *(dict(vars(gap)) for gap in unjudged(record))]
    return sorted(rows, key=lambda row: row["start"] or 0)


def as_text(cell: str) -> str:
    return "'" + cell if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell


def sheet(rows: Iterable[Sequence[object]], first: bool = False) -> str:
    """CSV for Excel, which needs a byte-order mark to read UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return "\ufeff" * first + text.getvalue()


def one_line(text: str) -> str:
    return text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)
