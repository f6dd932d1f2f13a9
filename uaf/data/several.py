"""Clips and stretches with several labels, for models that score each label on its own."""

import re
from dataclasses import replace

from uaf.data.checks import collect
from uaf.data.rows import Dataset, Row, loose

_SEPARATORS, _OTHER_SEPARATORS = re.compile(r"\s*[;|]\s*"), re.compile(r"\s*(?:[,+&/]|\band\b)\s*")


def split_labels(data: Dataset) -> None:
    """A row for each label in a cell. A comma or the like separates only labels that also stand alone."""
    alone = {loose(part) for label in data.labels for part in _SEPARATORS.split(label)}

    def parts(cell: str) -> list[str]:
        found = []
        for label in filter(None, _SEPARATORS.split(cell)):
            some = _OTHER_SEPARATORS.split(label)
            found += some if alone.issuperset(map(loose, some)) else [label]
        return found or [cell]

    data.rows = [replace(row, label=label) for row in data.rows for label in parts(row.label)]
    for cell, names in list(data.scientific.items()):
        if len(labels := parts(cell)) > 1 and len(each := _SEPARATORS.split(names)) == len(labels):
            data.scientific |= dict(zip(labels, each, strict=True))


def share_labels(data: Dataset) -> None:
    """Each row learns the labels of its copies, and of the stretches that cover at least half of it."""
    also: dict[Row, set[str]] = {row: set() for row in data.rows}
    for copies in collect(data.rows, lambda row: str(row.fingerprints[0])).values():
        for row in copies:
            also[row] |= {each.label for each in copies}
    clips = [(row, row.audio) for row in data.rows if row.audio and row.audio.end is not None]
    sounding: list[tuple[Row, float, float]] = []
    for row, clip in sorted(clips, key=lambda each: (each[1].path, each[1].start)):
        start, end = clip.start, clip.end or 0
        sounding = [each for each in sounding if each[2] > start and _file(each[0]) == _file(row)]
        for other, other_start, other_end in sounding:
            overlap = min(end, other_end) - start
            also[row] |= {other.label} if overlap >= (end - start) / 2 else set()
            also[other] |= {row.label} if overlap >= (other_end - other_start) / 2 else set()
        sounding.append((row, start, end))
    data.rows = [replace(row, also=tuple(sorted(also[row] - {row.label}))) for row in data.rows]


def _file(row: Row) -> object:
    return row.audio and row.audio.path
