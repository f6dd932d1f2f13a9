"""What an uncompressed file's header says of its size. The decoder trusts it silently; we do not."""

from pathlib import Path
from typing import Literal

# Magic number: where the size field lies, its byte order, and the bytes that it does not count.
_SIZE_FIELDS: dict[bytes, tuple[slice, Literal["little", "big"], int]] = {
    b"RIFF": (slice(4, 8), "little", 8),
    b"RF64": (slice(20, 28), "little", 8),
    b"riff": (slice(16, 24), "little", 0),
    b"FORM": (slice(4, 8), "big", 8),
}
_PLACEHOLDERS = range(0x7FFF_0000, 0x8000_0100), range(0xFFFF_0000, 0x1_0000_0000)
_TRAILING_TAGS = (b"ID3", b"TAG", b"id3 ", b"LIST", b"guan", b"APETAGEX")


def declared_size(path: Path) -> int | None:
    """The file size in a WAV, RF64, W64 or AIFF header, or None where it states none."""
    with path.open("rb") as file:
        head = file.read(28)
    if head[:4] not in _SIZE_FIELDS:
        return None
    field, order, uncounted = _SIZE_FIELDS[head[:4]]
    size = int.from_bytes(head[field], order)
    if size >= 1 << 62 or any(size in placeholder for placeholder in _PLACEHOLDERS):
        return None
    return size + uncounted


def was_never_finalised(path: Path) -> bool:
    """Whether samples go on past the size that the recorder last wrote into the header."""
    declared = declared_size(path)
    if declared is None or path.stat().st_size <= declared + 64:
        return False
    with path.open("rb") as file:
        file.seek(declared)
        return not file.read(16).lstrip(b"\0").startswith(_TRAILING_TAGS)
