"""A request's numbers and its place, which come as any JSON."""

import datetime
import math
from typing import Any, TypedDict

from uaf.errors import InputError
from uaf.signal.place import Location


class Place(TypedDict):
    """The library's options of these names. They are never stored or logged."""

    location: Location | None
    date: datetime.date | None


def number(value: Any) -> float:
    try:
        if math.isfinite(float(value)):
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{str(value)[:40]!r} is not a number.")


def read_place(given: Any) -> Place:
    """From a request's `latitude`, `longitude` and `date`, each of which may be missing."""
    fields = given if isinstance(given, dict) else {}
    latitude, longitude, date = map(fields.get, ("latitude", "longitude", "date"))
    if (latitude is None) != (longitude is None):
        raise InputError("Give both the latitude and the longitude, or neither.")
    try:
        day = datetime.date.fromisoformat(date) if date else None
    except (TypeError, ValueError):
        raise InputError(f"{str(date)[:40]!r} is not a date of the form YYYY-MM-DD.") from None
    return Place(location=None if latitude is None else (number(latitude), number(longitude)), date=day)
