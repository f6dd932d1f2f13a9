"""A file's sound as pieces on the recording's own clock, and the reader of plain WAV."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uaf.signal.headers import Header, Pcm

PIECE_BYTES = 1 << 17
_NEGLIGIBLE_S = 0.01  # some recorders count their header among the samples


class Piece(NamedTuple):
    first: int  # the number of its first sample, at its own rate
    rate: int
    samples: NDArray[Any]  # (samples, channels), as stored
    missing: bool = False  # silence in place of sound that the file lacks


class Track:
    """`damaged`, `estimated` and `cut` are final once `pieces` is exhausted."""

    channels: int
    promised: float | None = None  # the length that the header vouches for
    slack = _NEGLIGIBLE_S  # by which a whole file may fall short of that
    damaged = False  # something before the end could not be decoded
    estimated = False  # so later times are not exact
    cut = False  # the end could not be decoded

    def pieces(self, start: float) -> Iterator[Piece]:
        """Without gaps or overlaps, from `start` seconds or earlier."""
        raise NotImplementedError

    def seconds(self, limit: float) -> float | None:
        """The length, without decoding, if the file states one. Counting may stop past `limit`."""
        raise NotImplementedError

    def exceeds(self, limit: float) -> bool:
        """A quick check, which may miss a file that states no length."""
        return (self.seconds(limit) or 0) > limit

    def close(self) -> None:
        pass


class PcmTrack(Track):
    """FFmpeg misreads big-endian samples, and takes longer to open a short WAV than this takes to read it."""

    def __init__(self, path: Path, header: Header, pcm: Pcm) -> None:
        self._path, self._pcm, self._frame = path, pcm, pcm.width * pcm.channels
        self._length, self.channels = pcm.size // self._frame, pcm.channels
        self.promised = self._length / pcm.rate / header.share if header.share else None

    def seconds(self, limit: float) -> float:
        return self._length / self._pcm.rate

    def pieces(self, start: float) -> Iterator[Piece]:
        pcm, step = self._pcm, PIECE_BYTES // self._frame
        with self._path.open("rb") as file:
            for first in range(round(start * pcm.rate), self._length, step):
                file.seek(pcm.start + first * self._frame)
                content = file.read(min(step, self._length - first) * self._frame)
                count = len(content) // self._frame * pcm.channels
                yield Piece(first, pcm.rate, self._values(content, count).reshape(-1, pcm.channels))

    def _values(self, content: bytes, count: int) -> NDArray[Any]:
        kind, width = self._pcm.kind, self._pcm.width
        if width != 3:
            return np.frombuffer(content, f"{kind}{width}", count)
        # Each 24-bit sample is read as 32 bits, and the byte of its neighbour is masked.
        padded = b"\0" + content if kind[0] == "<" else content + b"\0"
        return np.ndarray(count, f"{kind}4", padded, strides=3) & -256
