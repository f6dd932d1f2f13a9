"""Labelled examples, whatever layout they came from."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from uaf.signal.decode import Clip
from uaf.signal.files import is_photo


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
    without_calls: list[Path] = field(default_factory=list)  # recordings whose annotation table is empty
    grouped: bool = True  # settled by the audit
    audited: bool = False

    @property
    def labels(self) -> list[str]:
        return sorted({row.label for row in self.rows})

    def with_rows(self, rows: Iterable[Row]) -> "Dataset":
        return replace(self, rows=list(rows), problems=list(self.problems), notes=list(self.notes))
