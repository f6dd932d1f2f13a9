"""What a file's header promises. FFmpeg trusts a header silently and hides where it guesses; we do not."""

import io
import mmap
import re
import struct
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal


@dataclass(frozen=True)
class Pcm:
    """Where a WAV's plain samples lie, and their form."""

    start: int
    size: int
    rate: int
    channels: int
    width: int  # bytes in a sample
    kind: str  # NumPy's byte order and kind, such as "<i"


@dataclass(frozen=True)
class Header:
    format: str | None = None  # FFmpeg's name, where the first bytes settle it
    share: float = 1  # how much of the promised size is there
    unfinalised: bool = False  # samples go on past the size that the recorder last wrote
    pcm: Pcm | None = None
    frames: int | None = None  # an MP3's own count, if it covers the whole file


@dataclass(frozen=True)
class _Chunks:
    """How a format of the RIFF family is laid out."""

    format: str
    order: Literal["little", "big"]
    name: int = 4  # bytes in a chunk's name
    field: int = 4  # and in its size
    align: int = 2
    counted: int = 0  # bytes of a chunk's own head that its size includes


_CHUNKED = {
    b"RIFF": _Chunks("wav", "little"),
    b"RF64": _Chunks("wav", "little"),
    b"BW64": _Chunks("wav", "little"),
    b"RIFX": _Chunks("wav", "big"),
    b"riff": _Chunks("w64", "little", 16, 8, 8, 24),
    b"FORM": _Chunks("aiff", "big"),
}
CHUNKED_MAGIC = tuple(_CHUNKED)
MATROSKA_MAGIC = b"\x1aE\xdf\xa3"
ADTS_MAGIC = (b"\xff\xf1", b"\xff\xf9")
_MOST_CHUNKS = 1000
_MOST_METADATA_BYTES = 1 << 20
_TRAILING_CHUNKS = (b"LIST", b"id3 ", b"guan")
_PLACEHOLDERS = range(0x7F00_0000, 0x7F00_0100), range(0x7FFF_0000, 0x8000_0100), range(0xFFFF_0000, 1 << 32)
_INTEGER, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_XING = re.compile(
    rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb](?:.{11}|.{19}|.{34})(?:Xing|Info)\0\0\0[\3\7\13\17](.{8})", re.DOTALL
)
_VBRI = re.compile(rb"\xff.{35}VBRI.{6}(.{8})", re.DOTALL)
_OGG_FIRST_PAGE = b"OggS\0\2" + bytes(8)


def read_header(file: BinaryIO) -> Header:
    head, size = file.read(64), file.seek(0, io.SEEK_END)
    if head[:4] in _CHUNKED and head[8:11] != b"AVI":
        return _chunked(file, size, _CHUNKED[head[:4]])
    if head.startswith(b"fLaC"):
        return Header("flac")
    if head.startswith(MATROSKA_MAGIC):
        return _matroska(head, size)
    return _bare(file, size)


def metadata_chunks(file: BinaryIO, names: Collection[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """The name and content of each such chunk of a WAV. Other files have none."""
    file.seek(0)
    if layout := _CHUNKED.get(file.read(4)):
        size = file.seek(0, io.SEEK_END)
        for name, _, length in _chunks(file, 2 * layout.name + layout.field, size, layout):
            if name in names:
                yield name, file.read(min(length, _MOST_METADATA_BYTES))


def past_tags(file: BinaryIO, position: int) -> int:
    """Where the ID3, APE and Lyrics tags that start at `position` end."""
    for _ in range(_MOST_CHUNKS):
        file.seek(position)
        head = file.read(16)
        if head.startswith(b"ID3"):
            position += 10 + sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1]))
        elif head.startswith(b"TAG"):
            position += 128
        elif head.startswith(b"APETAGEX"):
            position += 32 + int.from_bytes(head[12:], "little")
        elif head.startswith(b"LYRICSBEGIN"):
            return file.seek(0, io.SEEK_END)
        else:
            break
    return position


def ogg_links(path: Path) -> list[int]:
    """The byte at which each recording in a chained Ogg starts."""
    starts, page, expected = [], -1, None
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        while 0 <= (page := content.find(_OGG_FIRST_PAGE, page + 1)) < len(content) - 27:
            if page != expected:  # the first pages of one recording's streams follow each other
                starts.append(page)
            body = page + 27 + content[page + 26]
            expected = body + sum(content[page + 27 : body])
    return starts


def _chunked(file: BinaryIO, size: int, layout: _Chunks) -> Header:
    """The size of the samples' own chunk decides: many writers get the size of the whole file wrong."""
    file.seek(layout.name)
    whole = int.from_bytes(file.read(layout.field), layout.order) + (0 if layout.counted else 8)
    form, long_sizes = b"", None
    for name, start, length in _chunks(file, 2 * layout.name + layout.field, size, layout):
        if name == b"fmt ":
            form = file.read(min(length, 64))
        elif name == b"ds64":
            long_sizes = [int.from_bytes(file.read(8), "little") for _ in range(2)]
        elif name in (b"data", b"SSND"):
            if long_sizes:
                whole, length = long_sizes[0] + 8, long_sizes[1]
            there, end = size - start, start + length + -length % layout.align
            unfinalised = length >= 1 << 62 or (
                length > there and any(length in each for each in _PLACEHOLDERS)
            )
            if size > end + 64 and (whole != size or size - end > length):
                unfinalised = not _holds_metadata(file, end, size, layout)
            length = there if unfinalised else length
            pcm = _pcm(form, layout, start, min(length, there)) if layout.format == "wav" else None
            return Header(layout.format, min(there / length, 1) if length else 1, unfinalised, pcm)
    return Header()


def _chunks(file: BinaryIO, position: int, size: int, layout: _Chunks) -> Iterator[tuple[bytes, int, int]]:
    """Each chunk's name, first byte and length, with the file at that byte."""
    for _ in range(_MOST_CHUNKS):
        start = position + layout.name + layout.field
        if start > size:
            return
        file.seek(position)
        name = file.read(layout.name)[:4]
        length = max(int.from_bytes(file.read(layout.field), layout.order) - layout.counted, 0)
        yield name, start, length
        position = start + length + -length % layout.align


def _holds_metadata(file: BinaryIO, position: int, size: int, layout: _Chunks) -> bool:
    """Whether tags or a chunk lie here. Some writers leave out the padding before it."""
    for each in (position, position - 1):
        name, start, length = next(_chunks(file, each, size, layout))
        fits = re.fullmatch(rb"[\w ]{4}", name) and start + length <= size
        if fits or name in _TRAILING_CHUNKS or past_tags(file, each) > each:
            return True
    return False


def _pcm(form: bytes, layout: _Chunks, start: int, size: int) -> Pcm | None:
    if len(form) < 16 or (len(form) == 20 and layout.order == "little"):  # 20: Cool Edit's floats
        return None
    order = "<" if layout.order == "little" else ">"
    codec, channels, rate, _, frame, bits = struct.unpack_from(f"{order}HHIIHH", form)
    if codec == _EXTENSIBLE and len(form) >= 40:
        codec = sum(struct.unpack_from(f"{order}HH", form, 24))  # big-endian writers use either half
    width = -(-bits // 8)
    if width not in {_INTEGER: (1, 2, 3, 4, 8), _FLOAT: (4, 8)}.get(codec, ()):
        return None
    kind = "f" if codec == _FLOAT else "i" if width > 1 else "u"
    return (
        Pcm(start, size, rate, channels, width, order + kind)
        if rate and frame == width * channels > 0
        else None
    )


def _matroska(head: bytes, size: int) -> Header:
    """The segment's size is a number whose leading zero bits say how long it is. All ones is unknown."""
    _, _, field = head.partition(b"\x18\x53\x80\x67")
    width = 9 - field[0].bit_length() if field else 0
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(field[:width]) & unknown
    return Header("matroska", 1 if length in (0, unknown) else min(size / length, 1))


def _bare(file: BinaryIO, size: int) -> Header:
    start = file.seek(past_tags(file, 0))
    head = file.read(2048).lstrip(b"\0")
    if head.startswith(ADTS_MAGIC):
        return Header("aac")
    if found := _XING.match(head):
        frames, length = struct.unpack(">II", found[1])
    elif found := _VBRI.match(head):
        length, frames = struct.unpack(">II", found[1])
    else:
        return Header()
    if not frames or size - start > length * 17 / 16:  # more was joined on, so FFmpeg drops the count too
        return Header("mp3")
    return Header("mp3", min((size - start) / length, 1), frames=frames)
