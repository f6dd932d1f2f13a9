"""When and where a recorder says that it made a file: GUANO, Wildlife Acoustics, AudioMoth, Broadcast WAV."""

import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import TypedDict

from uaf.signal.headers import metadata_chunks
from uaf.survey.names import FIRST_YEAR

_FLAC_TAGS_BYTES = 1 << 16
_WAMD_TIME, _WAMD_PLACE = 5, 6
_BEXT_TIME = slice(320, 338)
_AUDIOMOTH = re.compile(r"Recorded at ([\d:]{8}) (\d\d)/(\d\d)/(\d{4}) \(UTC(?:([+-])(\d+)(?::(\d+))?)?\)")
_NUMBER = r"[ \t]*([+-]?\d+(?:\.\d*)?)[ \t]*"
Place = list[float]


class Metadata(TypedDict):
    time: str | None  # in ISO form
    location: Place | None


def read_metadata(path: str) -> Metadata:
    """What cannot be read is absent: the decoder names what is wrong with a file."""
    chunks: dict[bytes, bytes] = {}
    with suppress(OSError), open(path if os.path.isfile(path) else os.devnull, "rb") as file:
        if file.read(4) == b"fLaC":
            chunks[b"LIST"] = file.read(_FLAC_TAGS_BYTES)
        for name, content in metadata_chunks(file, (b"guan", b"wamd", b"LIST", b"bext")):
            chunks[name] = chunks.get(name, b"") + content
    guano, wamd = _text(chunks.get(b"guan", b"")), dict(_wamd_fields(chunks.get(b"wamd", b"")))
    times = [
        *re.findall(r"(?m)^\s*Timestamp:(.*)", guano),
        wamd.get(_WAMD_TIME, ""),
        *_audiomoth_times(_text(chunks.get(b"LIST", b""))),
        _bext_time(_text(chunks.get(b"bext", b"")[_BEXT_TIME])),
    ]
    places = _places(guano, wamd.get(_WAMD_PLACE, ""))
    real = (each for each in places if any(each) and abs(each[0]) <= 90 and abs(each[1]) <= 180)
    return {"time": next(filter(None, map(_valid, times)), None), "location": next(real, None)}


def _text(content: bytes) -> str:
    return content.decode(errors="replace").replace("\0", " ")


def _wamd_fields(content: bytes) -> Iterator[tuple[int, str]]:
    position = 0
    while position + 6 <= len(content):
        name, length = struct.unpack_from("<HI", content, position)
        position += 6 + length
        yield name, _text(content[position - length : position])


def _audiomoth_times(comment: str) -> Iterator[str]:
    for time, day, month, year, sign, hours, minutes in _AUDIOMOTH.findall(comment):
        yield f"{year}-{month}-{day}T{time}{sign or '+'}{hours:0>2}:{minutes:0>2}"


def _bext_time(text: str) -> str:
    """Any character may separate its numbers."""
    return f"{text[:4]}-{text[5:7]}-{text[8:10]}T{text[10:12]}:{text[13:15]}:{text[16:18]}"


def _valid(text: str) -> str | None:
    with suppress(ValueError):
        time = datetime.fromisoformat(re.sub(r"([+-])(\d:\d\d)$", r"\g<1>0\2", text.strip()))
        if ":" in text and FIRST_YEAR <= time.year <= datetime.now().year + 1:
            return time.isoformat()
    return None


def _places(guano: str, wamd: str) -> Iterator[Place]:
    for north, east in re.findall(rf"(?m)^\s*Loc Position:{_NUMBER}[ ,]{_NUMBER}", guano):
        yield [float(north), float(east)]
    for north, up, east, side in re.findall(rf"{_NUMBER}, *([NS]),{_NUMBER}, *([EW])", wamd):
        yield [
            -abs(float(north)) if up == "S" else float(north),
            -abs(float(east)) if side == "W" else float(east),
        ]
