"""The time in a recording's name. Only its neighbours can settle a name with two readings."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, tzinfo
from pathlib import Path

from uaf.errors import InputError

AMBIGUOUS = "a name that can be read in more than one way"
FIRST_YEAR = 1990  # an unset clock starts in 1970 or 1980
_STAMP = re.compile(
    r"(?<!\d)(?=(?P<date>\d{8}|\d{6}(?!\d)|\d{1,4}(?P<mark>[-_.])\d\d?(?P=mark)\d{1,4}(?!\d))"
    r"(?P<between>[-_T$ /,.]{0,3}| at )"
    r"(?P<time>\d{6}|\d{4}|\d\d?h\d\d(?:m\d\d)?|(?:\d\d|\d(?=[.:]))(?P<sep>[-_.:])\d\d(?:(?P=sep)\d\d)?)"
    r"(?!\d)(?:\s?(?P<half>[AP]M)(?![a-z]))?"
    r"(?P<zone>(?:\.\d+)?(?:Z|[_ ]?UTC)(?![a-z+-])|[+-](?:0\d|1[0-4]):?(?:00|30|45)(?!\d))?)",
    re.IGNORECASE | re.ASCII,
)
_HEXADECIMAL = re.compile(r"[56](?=\d*[A-F])[\dA-F]{7}")  # the first AudioMoths: seconds since 1970
_FIELDS = {"Y": r"\d{4}", "z": r"(?:Z|[+-]\d\d:?\d\d)", "j": r"\d{3}", "b": "[A-Za-z]{3}", "p": "[APap][Mm]"}
_FIELDS |= dict.fromkeys("ymdHIMS", r"\d\d")


@dataclass(frozen=True)
class _Reading:
    times: dict[str, datetime]  # by each way to read it, such as the order of year, month and day
    shape: str  # names of one shape in one folder are written in one order
    digits: str  # the time, where it could be a serial number


def times_in_names(paths: Iterable[str], name_format: str | None = None) -> dict[str, datetime | str]:
    """A time or `AMBIGUOUS`, for each path whose name holds one. `name_format` is tried first."""
    found: dict[str, datetime | str] = {}
    alike: dict[tuple[Path, str], dict[str, _Reading]] = defaultdict(dict)
    pattern = name_pattern(name_format) if name_format else None
    for name in paths:
        path = Path(name)
        text = f"{path.parent.name}/{path.name}"
        if pattern and name_format and (time := _formatted(text, pattern, name_format)):
            found[name] = time
        elif _HEXADECIMAL.fullmatch(path.stem):
            found[name] = datetime.fromtimestamp(int(path.stem, 16), UTC)
        elif reading := _reading(path.name):
            alike[path.parent, reading.shape][name] = reading
        elif (reading := _reading(text)) and "/" in reading.shape:
            alike[path.parent.parent, reading.shape][name] = reading
    for readings in alike.values():
        found |= _settled(readings)
    return found


def name_pattern(name_format: str) -> re.Pattern[str]:
    fields = re.findall("%(.?)", name_format)
    given = set(fields)
    whole = given & {*"Yy"} and ("j" in given or (given & {*"mb"} and "d" in given)) and given & {*"HI"}
    if not whole or not given <= _FIELDS.keys() or len(given) < len(fields):
        raise InputError(
            f"--name-format needs a date and an hour, as in %d-%m-%Y_%H%M%S, not '{name_format}'."
        )
    pieces = re.split("%(.)", name_format)
    body = "".join(_FIELDS[each] if index % 2 else re.escape(each) for index, each in enumerate(pieces))
    return re.compile(rf"(?<!\d)(?=({body})(?!\d))")


def _formatted(text: str, pattern: re.Pattern[str], name_format: str) -> datetime | None:
    for match in [*pattern.findall(text.partition("/")[2]), *pattern.findall(text)]:
        with suppress(ValueError):
            return datetime.strptime(match, name_format)
    return None


def _reading(text: str) -> _Reading | None:
    """Of the first stamp, with those that overlap it. Years of four digits come before those of two."""
    found = [(match, times) for match in _STAMP.finditer(text) if (times := dict(_times(match)))]
    found = [each for each in found if re.search(r"\d{8}|(?<!\d)\d{4}(?!\d)", each[0]["date"])] or found
    if not found:
        return None
    first = found[0][0]
    ways = {
        f"{len(re.findall('[0-9]+', text[first.start() : match.start()]))} {order}": time
        for match, times in found
        if match.start() < first.end("time")
        for order, time in times.items()
    }
    plain = first["between"].upper() != "T" and not re.search("[:hH]", first["time"])
    digits = re.sub(r"\D", "", first["time"]) * plain
    return _Reading(ways, f"{first['mark'] or len(first['date'])} {first['between']} {len(digits)}", digits)


def _times(match: re.Match[str]) -> Iterator[tuple[str, datetime]]:
    if match["between"] or re.fullmatch(r"\d{6}", match["time"]):
        for order, day in _dates(match["date"], match["mark"]):
            with suppress(ValueError):
                yield order, datetime(day.year, day.month, day.day, *_time(match), tzinfo=_zone(match))


def _dates(text: str, mark: str | None) -> Iterator[tuple[str, date]]:
    for order in ("ymd", "dmy", "mdy"):
        widths = "".join(f"(.{{{len(text) - 4 if each == 'y' else 2}}})" for each in order)
        parts = dict(zip(order, text.split(mark) if mark else re.findall(widths, text)[0], strict=True))
        year = int(parts["y"]) + 2000 * (len(parts["y"]) == 2)
        if FIRST_YEAR <= year <= date.today().year + 1:
            with suppress(ValueError):
                yield order, date(year, int(parts["m"]), int(parts["d"]))


def _time(match: re.Match[str]) -> tuple[int, int, int]:
    hour, minute, second, *_ = *map(int, re.findall(r"\d\d?", match["time"])), 0
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].upper() == "PM")
    return hour, minute, second


def _zone(match: re.Match[str]) -> tzinfo | None:
    zone = match["zone"] or ""
    if zone[-1:].isalpha():
        return UTC
    if zone.startswith("+") or (zone and match["between"].upper() == "T"):  # elsewhere "-0700" may be an end
        return datetime.strptime(zone, "%z").tzinfo
    return None


def _settled(readings: dict[str, _Reading]) -> dict[str, datetime | str]:
    orders = set.intersection(*(set(each.times) for each in readings.values()))
    counted = _is_counter({each.digits for each in readings.values()})
    found: dict[str, datetime | str] = {}
    for name, reading in readings.items():
        times = {time for order, time in reading.times.items() if order in orders or not orders}
        found[name] = times.pop() if len(times) == 1 and not counted else AMBIGUOUS
    return found


def _is_counter(numbers: set[str]) -> bool:
    """`20240501_0002` may be two minutes past midnight, or the second take."""
    if "0001" in numbers or {"000001", "000002"} <= numbers:
        return True
    return any(len(each) == 4 and f"{int(each) + 1:04}" in numbers for each in numbers)
