"""What each column of a table means, and the values in one row."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from uaf.data.rows import Columns, Row
from uaf.data.table import Table, key, number, read_tables
from uaf.errors import InputError

# The names that each role goes by, best first.
NAMES = {
    "file": "file filename filepath path audio audiofile audiofilename audiopath recording sound wav clip "
    "beginpath beginfile",
    "photo": "photo photofile image imagefile picture",
    "label": "label class context category behaviour behavior calltype species commonname annotation",
    "group": "group groupid animal animalid individual individualid subject subjectid",
    "site": "site lab farm",
    "split": "split subset partition",
    "latitude": "latitude lat",
    "longitude": "longitude lon lng long",
    "scientific": "scientificname",
    "licence": "licence license",
    "annotations": "annotations annotationfile selections selectiontable",
}
SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "val", "valid", "dev"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_UNITS = {
    **dict.fromkeys(["", "s", "sec", "secs", "second", "seconds", "mmss", "hhmmss"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 0.001),
    **dict.fromkeys(["min", "mins", "minutes"], 60.0),
    **dict.fromkeys(["sample", "samples", "frame", "frames"], math.nan),
}
_TIME_WORDS = {
    "start": "start|begin|onset|tmin|xmin",
    "end": "end|stop|offset|tmax|xmax",
    "duration": "duration|dur|length",
    "fileoffset": "fileoffset",
}
_TIMES = {
    role: re.compile(f"(?:call|event|segment|clip|time|t)?(?:{words})(?:time)?(?:in)?({'|'.join(_UNITS)})")
    for role, words in _TIME_WORDS.items()
}
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_MISSING = {"na", "n/a", "nan", "null", "-"}
Values = dict[str, str]


class MissingColumn(InputError):
    """A column that the user named is not there. That is misuse, and no fault of a row."""


def find_columns(header: list[str], columns: Columns) -> dict[str, str]:
    """The key of the column in each role."""
    asked = {role: key(name) for role, name in asdict(columns).items() if name}
    found = {role: name for role, name in asked.items() if name in header}
    free = [name for name in header if name not in asked.values()]
    usual = {role: [name for name in names.split() if name in free] for role, names in NAMES.items()}
    for role, pattern in _TIMES.items():  # seconds before samples, and an end before an offset
        usual[role] = sorted(
            filter(pattern.fullmatch, free), key=lambda name: (math.isnan(_unit(name)), "offset" in name)
        )
    found |= {role: names[0] for role, names in usual.items() if names and role not in asked}
    if "start" not in found and "duration" in found and "offset" in found.get("end", ""):
        found["start"] = found.pop("end")
    return found


def read_labels(path: Path, name: str, columns: Columns) -> list[Table]:
    """The tables in a file that list files or times."""

    def fit(header: list[str]) -> int:
        found = find_columns(header, columns).keys()
        timed = "start" in found and found & {"end", "duration"}
        if len(header) < 2 or all(
            name.isdigit() for name in header[:2]
        ):  # a mark labelled "sound" is no header
            return 0
        return len(found) if found & {"file", "photo"} or timed else 0

    return read_tables(path, name, fit)


def is_raven(table: Table) -> bool:
    keys = set(table.keys)
    return "begintimes" in keys and bool(keys & {"selection", "view", "beginfile", "beginpath"})


def is_manifest(table: Table, columns: Columns) -> bool:
    return not is_raven(table) and bool(find_columns(table.keys, columns).keys() & {"file", "photo"})


def names_files(table: Table, columns: Columns) -> bool:
    found = find_columns(table.keys, columns)
    return "file" in found and any(table.column(found["file"]))


def chosen_columns(table: Table, columns: Columns) -> dict[str, str]:
    """As `find_columns`, but it refuses a header that cannot be followed."""
    found = find_columns(table.keys, columns)
    for role, name in asdict(columns).items():
        if name and role not in found:
            raise MissingColumn(no_column(table, name))
    if repeated := [name for name in found.values() if table.keys.count(name) > 1]:
        raise InputError(f"{table.name} has two columns named '{repeated[0]}'.")
    return found


def headings(table: Table) -> str:
    return ", ".join(filter(None, table.header))


def no_column(table: Table, name: str) -> str:
    return f"{table.name} has no column '{name}'; it has {headings(table)}."


def no_label_column(table: Table) -> str:
    return f"{table.name} has no label column: name one of {headings(table)} with --label-column."


def row_values(table: Table, found: dict[str, str]) -> Iterator[tuple[str, Values, Values]]:
    """Each row's origin, its cells by role, and by column key. `point` is set if any time has one."""
    points = any("." in cell for role in _TIMES if role in found for cell in table.column(found[role]))
    for line, cells in table.rows:
        values = defaultdict(str, point="." * points)
        for role, name in found.items():
            cell = cells.get(name, "")
            missing = cell.lower() in _MISSING and role not in ("label", "group", "site")
            values[role] = "" if missing or _SPREADSHEET_ERROR.fullmatch(cell) else cell
        yield f"{table.name} row {line}", values, cells


def described_row(origin: str, values: Values) -> Row:
    """Everything but the files."""
    if values["split"] and key(values["split"]) not in SPLITS:
        raise InputError(f"the split '{values['split']}' is not train, validation or test.")
    split = SPLITS.get(key(values["split"]), "")
    row = Row(origin, values["label"], group=values["group"], site=values["site"], split=split)
    if not values["latitude"] and not values["longitude"]:
        return row
    north, east = _pair(values, "latitude", "longitude")
    if not (abs(north) <= 90 and abs(east) <= 180):
        raise InputError(f"{north:g}, {east:g} is not a latitude and longitude in degrees.")
    return replace(row, location=(north, east))


def stretch(values: Values, found: dict[str, str]) -> tuple[float, float]:
    """The start and end in seconds, within the row's own file."""
    second = "duration" if "duration" in found and "end" not in found else "end"
    _pair(values, "start", second)
    start, end = _seconds(values, found, "start"), _seconds(values, found, second)
    end += start * (second == "duration")
    if start == end:
        raise InputError(f"it marks a point at {start:g} s, and a call needs a start and an end.")
    if values["fileoffset"]:
        offset = _seconds(values, found, "fileoffset")
        start, end = offset, offset + end - start
    if not 0 <= start < end:
        raise InputError(
            f"the end ({end:g} s) must come after the start ({start:g} s), which cannot be negative."
        )
    return start, end


def _unit(name: str) -> float:
    return next(_UNITS[match[1]] for pattern in _TIMES.values() if (match := pattern.fullmatch(name)))


def _seconds(values: Values, found: dict[str, str], role: str) -> float:
    unit = 1 if ":" in values[role] else _unit(found[role])
    if math.isnan(unit):
        raise InputError(f"the {role} is in samples or frames: give it in seconds.")
    if values["point"] and _THOUSANDS.fullmatch(values[role]):
        raise InputError(f"the {role} '{values[role]}' is ambiguous, as other times have a decimal point.")
    return _pair(values, role, role)[0] * unit


def _pair(values: Values, first: str, second: str) -> tuple[float, float]:
    try:
        return number(values[first]), number(values[second])
    except ValueError:
        raise InputError(
            f"{first} and {second} must both be numbers, not '{values[first]}' and '{values[second]}'."
        ) from None
