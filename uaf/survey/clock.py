"""When each recording began, on the clock that the report uses."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from uaf.data.rows import listed
from uaf.errors import InputError
from uaf.survey.names import AMBIGUOUS, name_pattern, times_in_names

_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?", re.IGNORECASE)
_SAME_START = timedelta(seconds=61)  # a name may leave out the seconds
_UNTIMED = "Such files count in the totals, but in no hour or day."
_NOTES = {
    "none": f"No time was found for {{}}. {_UNTIMED} --name-format reads other spellings.",
    "ambiguous": f"The date or time is ambiguous in the name of {{}}. {_UNTIMED} Say how to read it with "
    "--name-format, such as %d-%m-%Y_%H%M%S.",
    "differs": "The name and the metadata give different times for {}. The name is used.",
    "own zone": "A time zone other than --recorder-timezone is stated by {}, and is used there.",
    "no zone": "No time zone is stated by {}, so --timezone needs --recorder-timezone too.",
    "change": "The clocks changed at the time of {}, which may be an hour out. If the recorders keep one "
    "time all year, give --recorder-timezone as an offset, such as UTC+1.",
}


@dataclass(frozen=True)
class Clock:
    """A zone is a name such as `Europe/Berlin`, or an offset such as `UTC+1`."""

    recorder_timezone: str | None = None  # for files that state none
    timezone: str | None = None  # the one to report in; by default the recorders'
    name_format: str | None = None  # as for `strptime`

    def __post_init__(self) -> None:
        zone_named(self.recorder_timezone)
        zone_named(self.timezone)
        if self.name_format:
            name_pattern(self.name_format)

    @property
    def zone(self) -> tzinfo | None:
        """Without one, each file is reported as its recorder's clock showed."""
        return zone_named(self.timezone or self.recorder_timezone)

    def starts(
        self, stated: Mapping[str, str | None], strict: bool = False
    ) -> tuple[dict[str, datetime], list[str]]:
        """From each path and its metadata's time: the starts that are known, and what to say of them.

        `strict` refuses files that cannot be moved to the report's zone.
        """
        named, starts = times_in_names(stated, self.name_format), {}
        odd: dict[str, list[str]] = defaultdict(list)
        recorders, zone = zone_named(self.recorder_timezone), self.zone
        for path, text in stated.items():
            time, remarks = _chosen(named.get(path), datetime.fromisoformat(text) if text else None)
            if (
                time
                and time.tzinfo
                and recorders
                and time.astimezone(recorders).utcoffset() != time.utcoffset()
            ):
                remarks.append("own zone")
            if time and not time.tzinfo and recorders:
                time = time.replace(tzinfo=recorders)
                remarks += ["change"] * (time.utcoffset() != time.replace(fold=1).utcoffset())
            if time and zone and not time.tzinfo:
                remarks.append("no zone")
            elif time:
                starts[path] = time.astimezone(UTC).astimezone(zone) if zone else time
            for remark in remarks:
                odd[remark].append(os.path.basename(path))
        notes = {remark: _NOTES[remark].format(counted(names)) for remark, names in odd.items()}
        if strict and "no zone" in notes:
            raise InputError(notes["no zone"])
        clocks = sorted({time.tzname() or "no stated zone" for time in starts.values()})
        mixed = f"The recorders' clocks differ ({listed(clocks)}): give --timezone to put them on one."
        return starts, [*notes.values(), *[mixed] * (not zone and len(clocks) > 1)]


def counted(names: list[str]) -> str:
    return f"{len(names)} file{'s' * (len(names) > 1)} ({listed(names)})"


def zone_named(name: str | None) -> tzinfo | None:
    """Abbreviations are refused, since `CET` would follow summer time and `EST` would not."""
    if not name:
        return None
    if name.upper() in ("UTC", "GMT", "Z"):
        return UTC
    if offset := _OFFSET.fullmatch(name):
        return timezone(int(offset[1] + "1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    if spelled := _places().get(name.casefold().replace(" ", "_")):
        return ZoneInfo(spelled)
    raise InputError(
        f"'{name}' is not a time zone: give a place such as Europe/Berlin, or an offset such as UTC+1."
    )


@cache
def _places() -> dict[str, str]:
    return {name.casefold(): name for name in available_timezones() if "/" in name}


def _chosen(named: datetime | str | None, stated: datetime | None) -> tuple[datetime | None, list[str]]:
    """The name comes first, since tools that cut a file copy its metadata to every piece."""
    if not isinstance(named, datetime):
        return stated, [] if stated else ["ambiguous" if named == AMBIGUOUS else "none"]
    if not stated:
        return named, []
    zone = named.tzinfo or stated.tzinfo
    zoned, stated = (each.replace(tzinfo=each.tzinfo or zone) for each in (named, stated))
    return (zoned, []) if abs(zoned - stated) < _SAME_START else (named, ["differs"])
