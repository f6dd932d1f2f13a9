"""Which files in a folder are recordings or photos."""

import os
from collections.abc import Iterator
from pathlib import Path

PHOTO_SUFFIXES = frozenset(".jpg .jpeg .png .webp .heic .heif .avif .tif .tiff .bmp .gif".split())
SOUND_SUFFIXES = frozenset(
    ".wav .wave .bwf .rf64 .w64 .flac .aif .aiff .aifc .mp3 .m4a .aac .ogg .oga .opus .webm .weba .mka .mkv "
    ".mp4 .m4v .mov .3gp .avi .caf .amr .wma .au .wv .mts".split()
)
_SOUND_MAGIC = (b"RIFF", b"RF64", b"riff", b"FORM", b"fLaC", b"OggS", b"ID3", b"\x1aE\xdf\xa3")
_FRAME_MAGIC = (b"\xff\xfb", b"\xff\xf3", b"\xff\xe3", b"\xff\xf1")  # bare MP3 and AAC frames
_SYSTEM_FOLDERS = ("__MACOSX", "$RECYCLE.BIN", "System Volume Information", "@eaDir")


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES


def is_sound(path: Path) -> bool:
    """By its suffix, or else by its first bytes: recorders and messengers drop and invent suffixes."""
    if path.suffix.lower() in SOUND_SUFFIXES:
        return True
    if is_photo(path) or not os.access(path, os.R_OK) or not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(8)
    return head.startswith(_SOUND_MAGIC + _FRAME_MAGIC) or head[4:] == b"ftyp"


def visible_files(folder: Path) -> Iterator[Path]:
    """Every file below a folder, in a fixed order, without hidden files and system folders."""
    seen: set[str] = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _SYSTEM_FOLDERS)
        yield from (Path(parent, name) for name in sorted(files) if name[0] != ".")
