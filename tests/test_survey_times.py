"""When a recording began: from its name, from its metadata, and across time zones."""

import struct
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import write_wav
from uaf import InputError
from uaf.survey import Clock
from uaf.survey.metadata import read_metadata
from uaf.survey.names import AMBIGUOUS, times_in_names


def read(*names, name_format=None):
    found = times_in_names([f"/card/{name}" for name in names], name_format)
    times = [found.get(f"/card/{name}") for name in names]
    return [each.isoformat() if isinstance(each, datetime) else each for each in times]


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("20240501_060000.WAV", "2024-05-01T06:00:00"),
        ("24F319055FDF2F5B_20240501_060000T.WAV", "2024-05-01T06:00:00"),
        ("6631DA60.WAV", "2024-05-01T06:00:00+00:00"),
        ("S4A01234_20240501_060000.wav", "2024-05-01T06:00:00"),
        ("SM3__0+1__20240501$060000.wav", "2024-05-01T06:00:00"),
        ("20240501T060000+0200_REC.flac", "2024-05-01T06:00:00+02:00"),
        ("2024-05-01T06:00:00Z.wav", "2024-05-01T06:00:00+00:00"),
        ("20240501060000.mp3", "2024-05-01T06:00:00"),
        ("2024-05-01-06-10-12.wav", "2024-05-01T06:10:12"),
        ("2024-05-01_0600-0700.wav", "2024-05-01T06:00:00"),
        ("20240501_060000_20240501_070000.wav", "2024-05-01T06:00:00"),
        ("Audio 2024-05-01 at 6.00.00 PM.m4a", "2024-05-01T18:00:00"),
        ("Audio 2024-05-01 at 12.30.00 AM.m4a", "2024-05-01T00:30:00"),
        ("25.05.2024 06h00.wav", "2024-05-25T06:00:00"),
        ("05-25-2024_060000.wav", "2024-05-25T06:00:00"),
        ("2024-05-01/060000.wav", "2024-05-01T06:00:00"),
        ("03-04-2024_060000.wav", AMBIGUOUS),
        ("240501_060000.wav", AMBIGUOUS),
        ("20240501_0001.wav", AMBIGUOUS),
        ("pen_13_2_2024_05_01_06_00_00.wav", AMBIGUOUS),
        ("19700101_000500.WAV", None),
        ("20240501.wav", None),
        ("20240501_1_23.wav", None),
        ("20241301_060000.wav", None),
        ("60000001.wav", None),
        ("20240501_060000/call.wav", None),
    ],
)
def test_names(name, time):
    assert read(name) == [time]


def test_neighbours_or_a_format_settle_a_name():
    assert read("03-04-2024_060000.wav", "13-04-2024_060000.wav")[0] == "2024-04-03T06:00:00"
    assert read("03-04-2024_060000.wav", "b/13-04-2024_060000.wav")[0] == AMBIGUOUS
    assert read("03-04-2024_060000.wav", "13-04-2024_060000.wav", "04-13-2024_060000.wav")[0] == AMBIGUOUS
    assert read("20240501_0037.wav", "20240501_0038.wav") == [AMBIGUOUS] * 2
    assert read("a_240501_0001.wav", name_format="%y%m%d_%H%M") == ["2024-05-01T00:01:00"]


@given(
    st.datetimes(datetime(2000, 1, 1), datetime(2026, 1, 1)),
    st.sampled_from(
        ["%Y%m%d", "%Y-%m-%d", "%Y_%m_%d", "%d-%m-%Y", "%m.%d.%Y", "%y%m%d", "%d%m%Y", "%d_%m_%y"]
    ),
    st.sampled_from(["_%H%M%S", " %H-%M-%S", "_%H_%M_%S", "-%H.%M.%S"]),
    st.sampled_from(["", "pen_1_2_", "S4A012345_", "12-"]),
)
def test_a_name_never_gives_a_wrong_time(time, day, hour, prefix):
    name, right = f"{prefix}{time:{day}{hour}}.wav", time.isoformat(timespec="seconds")
    assert read(name)[0] in (right, AMBIGUOUS)


def with_chunk(path, name, content):
    write_wav(path, np.zeros(100), 16_000)
    whole = path.read_bytes() + name + struct.pack("<I", len(content)) + content + b"\0" * (len(content) % 2)
    path.write_bytes(whole[:4] + struct.pack("<I", len(whole) - 8) + whole[8:])
    return str(path)


def wamd(number, text):
    return struct.pack("<HI", number, len(text)) + text


@pytest.mark.parametrize(
    ("name", "content", "time", "location"),
    [
        (b"LIST", b"INFOICMT\0\0\0\0Recorded at 06:00:00 01/05/2024 (UTC) by", "06:00:00+00:00", None),
        (b"LIST", b"INFOICMT\0\0\0\0Recorded at 06:00:00 01/05/2024 (UTC-3:30) by", "06:00:00-03:30", None),
        (b"LIST", b"INFOICMT\0\0\0\0Recorded at 00:00:10 01/01/1970 (UTC) by", None, None),
        (b"guan", b"GUANO|Version: 1.0\nTimestamp: 2024-05-01 06:00:00+2:00", "06:00:00+02:00", None),
        (b"guan", b"Loc Position: 52.5 -1.25", None, [52.5, -1.25]),
        (b"guan", b"Timestamp: soon\nLoc Position: 0.0 0.0", None, None),
        (b"wamd", wamd(1, b"SM4") + wamd(5, b"2024-05-01 06:00:00-05:00"), "06:00:00-05:00", None),
        (b"wamd", wamd(6, b"WGS84,9.5,S,71.5,W"), None, [-9.5, -71.5]),
        (b"bext", bytes(320) + b"2024:05:0106-00-00", "06:00:00", None),
    ],
)
def test_metadata(tmp_path, name, content, time, location):
    found = read_metadata(with_chunk(tmp_path / "a.wav", name, content))
    assert found == {"time": time and f"2024-05-01T{time}", "location": location}


@pytest.mark.parametrize(
    ("clock", "stated", "start", "note"),
    [
        ((), None, "06:00:00", ""),
        ((), "06:00:00+00:00", "06:00:00+00:00", ""),
        (("utc+1",), None, "06:00:00+01:00", ""),
        (("UTC-03:30", "UTC"), None, "09:30:00+00:00", ""),
        ((None, "europe/berlin"), "06:00:00+00:00", "08:00:00+02:00", ""),
        (("Europe/Berlin",), "06:00:00+00:00", "08:00:00+02:00", "other than --recorder-timezone"),
        ((), "04:00:00+00:00", "06:00:00", "different times"),
    ],
)
def test_zones(clock, stated, start, note):
    starts, notes = Clock(*clock).starts({"20240501_060000.wav": stated and f"2024-05-01T{stated}"})
    assert [each.isoformat() for each in starts.values()] == [f"2024-05-01T{start}"]
    assert len(notes) == bool(note) and note in "".join(notes)


def test_doubts_about_zones_are_said():
    assert "clocks changed" in Clock("Europe/Berlin").starts({"20241027_023000.wav": None})[1][0]
    assert "clocks differ" in Clock().starts({"20240501_060000.wav": None, "6631DA60.WAV": None})[1][0]
    for clock in ({"timezone": "EST"}, {"recorder_timezone": "../etc"}, {"name_format": "%Y%m%d"}):
        with pytest.raises(InputError):
            Clock(**clock)
