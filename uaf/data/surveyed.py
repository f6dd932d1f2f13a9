"""`survey.json`: a survey's recordings and their events, as of the last run that finished."""

import json
import os
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from uaf.errors import InputError
from uaf.predict.coverage import Unjudged
from uaf.predict.identity import compare, stamp
from uaf.predict.writer import encoded

INDEX = "survey.json"
_FORMAT, _VERSION = "uaf-survey", 1
EVENT_FIELDS = ("start", "end", "label", "confidence", "status")


@dataclass
class SurveyedFile:
    id: str  # kept when the file is moved or grows
    file: str  # as it was given
    paths: list[str]  # where it lay: in full and from the survey's folder, then the same for any copies
    content: dict[str, Any]  # its `stamp` and `checksums` in the journal
    site: str
    time: str | None  # of its start in ISO form, with an offset where that is known
    location: list[float] | None
    duration: float
    status: str
    unjudged: list[Unjudged]
    messages: list[str]
    events: dict[str, list[Any]]  # a column for each of `EVENT_FIELDS`

    @property
    def name(self) -> str:
        return os.path.basename(self.paths[0])

    def judged(self) -> list[tuple[float, float]]:
        """The stretches in which every call had its chance to be an event."""
        stretches, reached = [], 0.0
        for gap in sorted(self.unjudged, key=lambda gap: gap.start or 0):
            stretches.append((reached, min(gap.start or 0, self.duration)))
            reached = max(reached, self.duration if gap.end is None else gap.end)
        return [(start, end) for start, end in [*stretches, (reached, self.duration)] if end > start]


@dataclass
class Survey:
    folder: Path
    model: str = ""
    sample_rate: int = 0
    labels: list[str] = field(default_factory=list)
    wording: dict[str, dict[str, Any]] = field(default_factory=dict)  # as in the model's config
    clock: dict[str, str | None] = field(default_factory=dict)  # the options that place files in time
    notes: list[str] = field(default_factory=list)
    files: list[SurveyedFile] = field(default_factory=list)

    @classmethod
    def read(cls, folder: str | os.PathLike[str]) -> "Survey":
        path = Path(folder).expanduser() / INDEX
        if not is_survey(path.parent):
            raise InputError(f"{folder} is not a survey: give the --out folder of `uaf survey`.")
        try:
            stored = json.loads(path.read_bytes())
            del stored["format"]
            if stored.pop("version") == _VERSION:
                files = [
                    SurveyedFile(**each | {"unjudged": [Unjudged(**gap) for gap in each["unjudged"]]})
                    for each in stored.pop("files")
                ]
                return cls(path.parent.resolve(), files=files, **stored)
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{path} is damaged: delete it, and run the same `uaf survey` again.") from None
        raise InputError(f"{path} is from a later UAF, so upgrade UAF.")

    def write(self) -> None:
        names = ("model", "sample_rate", "labels", "wording", "clock", "notes", "files")
        stored = {"format": _FORMAT, "version": _VERSION} | {name: getattr(self, name) for name in names}
        replace_file(self.folder / INDEX, json.dumps(stored, default=vars, separators=(",", ":")))

    @cached_property
    def by_id(self) -> dict[str, SurveyedFile]:
        return {file.id: file for file in self.files}

    def locate(self, id: str) -> Path:
        """Only a file that still holds the recording will do: every card has the same names."""
        if id not in self.by_id:
            raise InputError("its recording is no longer in the survey: give it to `uaf survey` again.")
        path, was = self._located.get(id, (None, None))
        if not path or stamp(str(path)) != was:
            path = self._find(self.by_id[id])
            self._located[id] = path, stamp(str(path))
        return path

    @cached_property
    def _located(self) -> dict[str, tuple[Path, list[int] | None]]:
        return {}

    def _find(self, file: SurveyedFile) -> Path:
        there = [path for each in file.paths if os.path.isfile(path := (self.folder / each))]
        for path in there:
            if not file.content["checksums"] or compare(file.content, str(path)) != "other":
                return Path(os.path.normpath(path))
        problem = "now holds another recording" if there else "was not found"
        raise InputError(f"{file.paths[0]} {problem}: if it has moved, give its new place to `uaf survey`.")


def is_survey(folder: Path) -> bool:
    with suppress(OSError), (folder / INDEX).open("rb") as file:
        return _FORMAT.encode() in file.read(100)
    return False


def replace_file(path: Path, content: str | bytes) -> None:
    """A kill leaves the old file or the new one."""
    spare = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        spare.write_bytes(encoded(content) if isinstance(content, str) else content)
        spare.replace(path)
    finally:
        spare.unlink(missing_ok=True)
