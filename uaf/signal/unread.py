"""The notes that say which stretches of a recording were not read, and the way back from note to times."""

import re
from collections.abc import Iterable
from itertools import pairwise

Stretch = tuple[float, float | None]  # in seconds; the end of a cut file may be unknown
_MOST_LISTED = 10
_GAPS = "Sound is missing within "
_CUT = "The file is truncated or damaged: "
_TIME = re.compile(r"\d+\.\d+")


def gaps_note(gaps: list[tuple[float, float]]) -> str:
    """Where there are many, the nearest are listed as one."""
    between = sorted(
        ((left[1], right[0]) for left, right in pairwise(gaps)), key=lambda each: each[0] - each[1]
    )
    edges = sorted(
        [gaps[0][0], *(time for each in between[: _MOST_LISTED - 1] for time in each), gaps[-1][1]]
    )
    listed = (f"{start:.2f} to {end:.2f} s" for start, end in zip(edges[::2], edges[1::2], strict=True))
    return f"{_GAPS}{', '.join(listed)}."


def cut_note(seconds: float, promised: float | None) -> str:
    return f"{_CUT}{seconds:.2f} s{f' of about {promised:.2f} s' if promised else ''} were read."


def unread_stretches(notes: Iterable[str]) -> list[Stretch]:
    stretches: list[Stretch] = []
    for note in notes:
        if note.startswith((_GAPS, _CUT)):
            times = [float(each) for each in _TIME.findall(note)]
            stretches += zip(times[::2], [*times[1::2], None], strict=False)
    return sorted(stretches, key=lambda each: each[0])
