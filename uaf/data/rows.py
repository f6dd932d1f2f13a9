"""Labelled examples, whatever layout they came from."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from uaf.signal.decode import Clip
from uaf.signal.files import is_photo

FOLDERS = "the folder names"  # as a source of labels
NAMED_IN_A_NOTE = 20


@dataclass(frozen=True)
class Columns:
    """The names of a table's columns, where they are not the usual ones."""

    label: str | None = None
    group: str | None = None
    site: str | None = None
    file: str | None = None


@dataclass(frozen=True)
class Row:
    origin: str  # where a person would look for it, such as "calls.csv row 12"
    label: str
    audio: Clip | None = None
    photo: Path | None = None
    location: tuple[float, float] | None = None
    group: str = ""
    site: str = ""
    split: str = ""  # train, validation, test, or empty
    fingerprints: tuple[int, ...] = ()  # of the content, filled in by the audit
    rate: int = 0  # likewise
    also: tuple[str, ...] = ()  # likewise: further labels of the same sound, where several are allowed
    other_species: bool = False  # of a negative

    @property
    def labels(self) -> tuple[str, ...]:
        return self.label, *self.also

    @property
    def name(self) -> str:
        """The file name, with no folder."""
        if self.audio is None:
            return self.photo.name if self.photo else ""
        return self.audio.path.name + (f" at {self.audio.start:g} s" if self.audio.end is not None else "")

    def with_file(self, path: Path) -> "Row":
        return replace(self, photo=path) if is_photo(path) else replace(self, audio=Clip(path))


@dataclass
class Dataset:
    """`problems` stop training, and `notes` are said but do not."""

    name: str
    rows: list[Row] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    scientific: dict[str, str] = field(default_factory=dict)
    licences: set[str] = field(default_factory=set)  # as a table spells them
    without_calls: list[Path] = field(default_factory=list)  # recordings whose annotation table is empty
    sources: dict[str, str] = field(
        default_factory=dict
    )  # each table that was read: its label column, if any
    left_out: dict[str, str] = field(default_factory=dict)  # each unused file or row that is no problem: why
    grouped: bool = True  # settled by the audit
    audited: bool = False

    @property
    def labels(self) -> list[str]:
        return sorted({row.label for row in self.rows})

    def with_rows(self, rows: Iterable[Row]) -> "Dataset":
        problems, notes, left_out = list(self.problems), list(self.notes), dict(self.left_out)
        return replace(self, rows=list(rows), problems=problems, notes=notes, left_out=left_out)

    def add(self, other: "Dataset") -> None:
        self.rows += other.rows
        self.problems += other.problems
        self.notes += other.notes
        self.without_calls += other.without_calls
        self.scientific |= other.scientific
        self.licences |= other.licences
        self.sources |= other.sources
        self.left_out |= other.left_out

    def note_left_out(self, reasons: Mapping[str, str]) -> None:
        """One note for each reason."""
        self.left_out |= reasons
        self.notes += [
            f"Left out ({reason}): {listed(names, NAMED_IN_A_NOTE)}."
            for reason, names in keys_by_value(reasons).items()
        ]


def loose(text: str) -> str:
    """Text without its letter case and spacing."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def keys_by_value(mapping: Mapping[str, str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for name, value in mapping.items():
        found[value].append(name)
    return found


def listed(names: Iterable[str], most: int = 3) -> str:
    every = list(names)
    return ", ".join(every[:most]) + (f" and {len(every) - most} more" if len(every) > most else "")
