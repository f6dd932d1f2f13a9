"""Where and when a recording was made, as a location stream takes it."""

import datetime

import numpy as np

from uaf.signal import Floats

Location = tuple[float, float]  # latitude and longitude in degrees
ANY_WEEK = -1


def place_row(location: Location, date: datetime.date | None = None) -> Floats:
    """Latitude, longitude and the week. Weeks run from 1 to 48: four a month, of which the last is longer."""
    week = ANY_WEEK if date is None else 4 * (date.month - 1) + min((date.day - 1) // 7, 3) + 1
    return np.array([*location, week], np.float32)
