"""Many files in order, with the short recordings gathered so that they can share their batches."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uaf.errors import InputError
from uaf.signal import Floats
from uaf.signal.decode import Clip, Recording
from uaf.signal.files import FileName

_SHORT_SAMPLES, _GROUP_SAMPLES = 300_000, 1_000_000


class Opened(NamedTuple):
    """`head` is all of a short recording."""

    file: FileName
    recording: Recording
    head: Floats
    rest: Iterator[Floats]

    @classmethod
    def of(cls, file: FileName, rate: int) -> "Opened":
        recording, head = Recording(Clip(Path(file))), [np.zeros(0, np.float32)]
        for block in (blocks := recording.blocks(rate)):
            head.append(block)
            if sum(map(len, head)) > _SHORT_SAMPLES:
                break
        return cls(file, recording, np.concatenate(head), blocks)

    def blocks(self) -> Iterator[Floats]:
        return chain([self.head], self.rest)


class Group(NamedTuple):
    """Short recordings, and perhaps one other `file` after them: a long one, a bad one, or a photo (None)."""

    short: list[Opened]
    file: FileName | None = None
    last: Opened | InputError | None = None


def grouped(
    files: Iterable[FileName],
    opened: Callable[[FileName], Opened | None],
    least: int,
) -> Iterator[Group]:
    """A recording fills at least `least` samples of its group."""
    short, held = list[Opened](), 0
    for file in files:
        try:
            found: Opened | InputError | None = opened(file)
        except InputError as error:
            found = error
        if not isinstance(found, Opened) or len(found.head) > _SHORT_SAMPLES:
            yield Group(short, file, found)
        else:
            short.append(found)
            if (held := held + max(len(found.head), least)) < _GROUP_SAMPLES:
                continue
            yield Group(short)
        short, held = [], 0
    yield Group(short)
