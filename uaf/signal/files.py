"""Which files in a folder are recordings or photos."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from uaf.errors import InputError
from uaf.signal.headers import ADTS_MAGIC, CHUNKED_MAGIC, MATROSKA_MAGIC

FileName = str | os.PathLike[str]
PHOTO_SUFFIXES = frozenset(".jpg .jpeg .png .webp .heic .heif .avif .tif .tiff .bmp .gif".split())
SOUND_SUFFIXES = frozenset(
    ".wav .wave .bwf .rf64 .w64 .flac .aif .aiff .aifc .mp3 .mp2 .m4a .aac .ogg .oga .opus .webm .weba .mka "
    ".mkv .mp4 .m4v .mov .3gp .avi .caf .amr .awb .wma .wmv .au .wv .mts .m2ts".split()
)
# Recordings that cannot be decoded, and what converts them. They are named in an error, never passed over.
UNSUPPORTED = {
    **dict.fromkeys((".wac", ".w4v"), "Wildlife Acoustics' Kaleidoscope"),
    ".sud": "the SoundTrap host software",
    **dict.fromkeys(".dss .ds2 .ape .ac3 .flv .mpg .mpeg".split(), "an audio editor"),
}
_SOUND_MAGIC = (*CHUNKED_MAGIC, MATROSKA_MAGIC, b"fLaC", b"OggS", b"ID3", b"#!AMR", b"caff", b"wvpk")
_FRAME_MAGIC = (b"\xff\xfb", b"\xff\xf3", b"\xff\xe3", *ADTS_MAGIC)  # bare MP3 and AAC frames
_TRANSPORT_PACKET = 188  # bytes, of which the first is "G"
_SYSTEM_FOLDERS = ("__MACOSX", "$RECYCLE.BIN", "System Volume Information", "@eaDir", "lost+found")


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES


def is_sound(path: Path) -> bool:
    """By its suffix, or else by its first bytes: recorders and messengers drop and invent suffixes."""
    if (suffix := path.suffix.lower()) in SOUND_SUFFIXES or suffix in UNSUPPORTED:
        return True
    if is_photo(path) or not os.access(path, os.R_OK) or not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(5 * _TRANSPORT_PACKET)
    transport_stream = suffix == ".ts" and head[::_TRANSPORT_PACKET] == b"GGGGG"
    return head.startswith(_SOUND_MAGIC + _FRAME_MAGIC) or head[4:8] == b"ftyp" or transport_stream


def _refuse(error: OSError) -> None:
    raise InputError(f"The folder {error.filename} cannot be opened: {error.strerror}.")


def visible_files(folder: Path, unreadable: Callable[[OSError], None] = _refuse) -> Iterator[Path]:
    """Every file below a folder, in a fixed order, without hidden files and system folders."""
    seen: set[str] = set()
    for parent, folders, files in os.walk(folder, onerror=unreadable, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _SYSTEM_FOLDERS)
        yield from (Path(parent, name) for name in sorted(files) if name[0] != ".")
