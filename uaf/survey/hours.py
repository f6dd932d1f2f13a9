"""Events and judged seconds, by site and hour of the clock."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo

import numpy as np

from uaf.data.surveyed import Survey, SurveyedFile
from uaf.survey.clock import Clock


@dataclass
class Tally:
    seconds: float = 0  # that were judged
    events: Counter[str] = field(default_factory=Counter)  # by label, the unsure ones included
    unsure: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Tally") -> None:
        self.seconds += other.seconds
        self.events.update(other.events)
        self.unsure.update(other.unsure)


Hours = dict[tuple[str, str], Tally]  # by site and hour in ISO form, which is empty for files with no time


def count_hours(survey: Survey) -> Hours:
    """An event counts in the hour of its start. A file that was not judged leaves hours of 0 seconds."""
    hours: Hours = defaultdict(Tally)
    zone = Clock(**survey.clock).zone
    for file in survey.files:
        names, edges = zip(*_hours_of(file, zone), strict=True)
        tallies, judged = [hours[file.site, name] for name in names], file.judged()
        for tally, first, last in zip(tallies, edges, [*edges[1:], file.duration], strict=True):
            tally.seconds += sum(max(min(end, last) - max(start, first), 0) for start, end in judged)
        places = np.searchsorted(edges, file.events["start"], "right").clip(1) - 1
        for place, label, status in zip(
            places.tolist(), file.events["label"], file.events["status"], strict=True
        ):
            tallies[place].events[label] += 1
            tallies[place].unsure[label] += status == "unsure"
    return {key: hours[key] for key in sorted(hours, key=lambda key: (key[0], _instant(key[1])))}


def time_in(file: SurveyedFile, seconds: float, zone: tzinfo | None) -> datetime | None:
    """What the report's clock showed so far into a file, even across a change to summer time."""
    if not file.time:
        return None
    time = datetime.fromisoformat(file.time) + timedelta(seconds=seconds)
    return time.astimezone(zone) if zone else time


def _hours_of(file: SurveyedFile, zone: tzinfo | None) -> Iterator[tuple[str, float]]:
    """Each hour that a file reaches, with the second of the file at which it does."""
    second = 0.0
    while time := time_in(file, second, zone):
        yield time.replace(minute=0, second=0, microsecond=0).isoformat(), second
        second += 3600 - (60 * time.minute + time.second + time.microsecond / 1e6)
        if second >= file.duration:
            return
    yield "", 0


def _instant(hour: str) -> datetime:
    time = datetime.fromisoformat(hour) if hour else datetime.max
    return time.replace(tzinfo=time.tzinfo or UTC)
