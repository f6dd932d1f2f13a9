"""The one audio reader: any ordinary file to mono blocks at a chosen rate, on the recording's own clock."""

import math
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from uaf.errors import InputError
from uaf.signal import Floats
from uaf.signal.container import ContainerTrack
from uaf.signal.files import UNSUPPORTED
from uaf.signal.headers import read_header
from uaf.signal.track import PcmTrack, Piece, Track
from uaf.signal.unread import cut_note, gaps_note

BLOCK_VALUES = 1 << 18
MIN_RATE, MAX_RATE = 1_000, 768_000
_SEEK_MARGIN_S = 0.5
_LIMIT_MARGIN_S = 0.5
_LARGEST_SAMPLE = 1e12
_LEAST_GAP_S = 0.1  # a shorter run of invalid samples hides no call
_LATE_START_S = 0.5  # cameras start their sound up to this long after the picture


@dataclass(frozen=True)
class Clip:
    """A file, or the stretch of it from `start` to `end` seconds."""

    path: Path
    start: float = 0.0
    end: float | None = None
    channel: int | None = None  # from 0; None mixes the channels down


def require_file(path: Path) -> None:
    """Refuse what is not a readable file with something in it."""
    try:
        if path.is_dir():
            os.scandir(path).close()  # one that cannot be listed says why
            raise InputError(f"{path.name} is a folder, not a file.")
        if not path.stat().st_size:
            raise InputError(f"{path.name} is empty (0 bytes).")
    except FileNotFoundError:
        raise InputError(f"{path.name} was not found.") from None
    except OSError as error:
        raise InputError(f"{path.name} cannot be opened: {error.strerror}.") from None


class Recording:
    """One pass over a clip. `seconds` and `notes` are final once `blocks` is exhausted.

    Silence stands in for sound that the file lacks, so that what follows keeps its time.
    """

    def __init__(self, clip: Clip, max_seconds: float | None = None) -> None:
        self.clip = clip
        self.max_seconds = max_seconds
        self.seconds = 0.0
        self.source_rate = 0  # the first, if it changes
        self.notes: list[str] = []
        self._name = clip.path.name
        self._limit = math.inf if max_seconds is None else max_seconds + _LIMIT_MARGIN_S
        self._gaps: list[tuple[float, float]] = []
        self._length = self._invalid = 0  # in samples
        self._repaired = False

    def read(self, rate: int) -> Floats:
        """The whole clip in memory."""
        return np.concatenate(list(self.blocks(rate)))

    def source_blocks(self) -> Iterator[Floats]:
        """Mono float samples at the file's own rate."""
        return self.blocks(None)

    def blocks(self, rate: int | None) -> Iterator[Floats]:
        """Mono float samples at `rate`, in bounded memory."""
        for own_rate, run in groupby(self._blocks(), itemgetter(0)):
            blocks, wanted = map(itemgetter(1), run), rate or self.source_rate
            yield from blocks if own_rate == wanted else _resampled(blocks, own_rate, wanted)

    def probe(self) -> float | None:
        """The file's length, if it states one, without decoding. Refuses what `blocks` would not open."""
        with self._open() as track:
            seconds = track.seconds(self._limit)
        self._refuse_if_long((seconds or 0) > self._limit)
        return seconds

    @contextmanager
    def _open(self) -> Iterator[Track]:
        path, channel = self.clip.path, self.clip.channel
        require_file(path)
        try:
            with path.open("rb") as file:
                header = read_header(file)
            if not header.format and (advice := UNSUPPORTED.get(path.suffix.lower())):
                raise InputError(f"{self._name} cannot be decoded: convert it to WAV with {advice}.")
            track = PcmTrack(path, header, header.pcm) if header.pcm else ContainerTrack(path, header)
            with closing(track):
                if channel is not None and not 0 <= channel < track.channels:
                    asked = f"channel {channel + 1} (counting from 1)"
                    raise InputError(f"{self._name} has no {asked}: it has {track.channels}.")
                yield track
        except OSError as error:
            raise InputError(f"{self._name} cannot be read: {str(error.strerror).lower()}.") from None

    def _refuse_if_long(self, long: bool) -> None:
        if long and self.max_seconds is not None:
            raise InputError(f"{self._name} is longer than the limit of {self.max_seconds / 60:g} minutes.")

    def _blocks(self) -> Iterator[tuple[int, Floats]]:
        """Each mono block with its rate."""
        with self._open() as track:
            self._refuse_if_long(track.exceeds(self._limit))
            for (rate, *_), run in groupby(self._pieces(track), _form):
                if not MIN_RATE <= rate <= MAX_RATE:
                    raise InputError(f"{self._name} has a sample rate of {rate} Hz, outside 1 to 768 kHz.")
                self.source_rate = self.source_rate or rate
                pending, held = [], 0
                for piece in run:
                    pending.append(piece.samples)
                    if (held := held + piece.samples.size) >= BLOCK_VALUES:
                        yield rate, self._mono(pending, rate)
                        pending, held = [], 0
                if pending:
                    yield rate, self._mono(pending, rate)
        if not self.seconds:
            where = f" after {self.clip.start:g} s" if self.clip.start else ", only a header"
            raise InputError(f"{self._name} holds no audio samples{where}.")
        if self._invalid == self._length:
            raise InputError(f"{self._name} contains only NaN or infinite samples.")
        self.notes = list(self._notes(track))

    def _pieces(self, track: Track) -> Iterator[Piece]:
        """Those within the clip's stretch, cut to it."""
        start, end = self.clip.start, self.clip.end
        for piece in track.pieces(max(start - _SEEK_MARGIN_S, 0)):
            if start or end is not None:
                first = max(round(start * piece.rate) - piece.first, 0)
                last = None if end is None else round(end * piece.rate) - piece.first
                if last is not None and last <= 0:
                    return
                piece = Piece(piece.first + first, piece.rate, piece.samples[first:last], piece.missing)
            if len(piece.samples):
                if piece.missing:
                    self._add_gap(piece.first / piece.rate, len(piece.samples) / piece.rate)
                yield piece

    def _mono(self, pieces: list[NDArray[Any]], rate: int) -> Floats:
        if (channel := self.clip.channel) is not None:  # a stretch with fewer channels gives its last
            pieces = [each[:, min(channel, each.shape[1] - 1), None] for each in pieces]
        stored = pieces[0].dtype
        with np.errstate(over="ignore", invalid="ignore"):
            block = np.concatenate(pieces, dtype=np.float32, casting="unsafe")
        if stored.kind == "u":
            block -= 128
        if stored.kind != "f":
            block *= 2.0 ** (1 - 8 * stored.itemsize)
        elif not -_LARGEST_SAMPLE < block.min() <= block.max() < _LARGEST_SAMPLE:
            self._silence_invalid(block, rate)
        self._length += len(block)
        self.seconds += len(block) / rate
        self._refuse_if_long(self.seconds > self._limit)
        return mix_down(block)

    def _silence_invalid(self, block: Floats, rate: int) -> None:
        invalid = ~(np.abs(block) < _LARGEST_SAMPLE)
        block[invalid] = 0
        lost, self._repaired = invalid.all(axis=1), True
        self._invalid += int(lost.sum())
        runs = np.flatnonzero(np.diff(lost, prepend=False, append=False)).reshape(-1, 2) / rate
        for start, end in runs[runs[:, 1] - runs[:, 0] >= _LEAST_GAP_S].tolist():
            self._add_gap(self.clip.start + self.seconds + start, end - start)

    def _add_gap(self, start: float, seconds: float) -> None:
        joins = self._gaps and abs(start - self._gaps[-1][1]) < _LEAST_GAP_S
        self._gaps.append((self._gaps.pop()[0] if joins else start, start + seconds))

    def _notes(self, track: Track) -> Iterator[str]:
        end, promised = self.clip.start + self.seconds, track.promised
        if self.clip.end is None or end < self.clip.end - track.slack:
            if promised and end < promised - track.slack:
                yield cut_note(end, promised)
            elif track.cut and not promised:
                yield cut_note(end, None)
        if track.damaged:
            yield "Part of the file is damaged" + (
                ", so later times are estimates." if track.estimated else "."
            )
        if self._repaired:
            yield "Samples that are NaN or infinite were read as silence."
        if gaps := sorted(gap for gap in self._gaps if gap[1] > _LATE_START_S):
            yield gaps_note(gaps)


def mix_down(block: Floats) -> Floats:
    """Average the channels, first flipping any that opposes the loudest one and would cancel it."""
    channels = block.shape[1]
    if channels == 1:
        return block[:, 0]
    centred = block.T.copy()  # a row for each channel, which is several times faster
    centred -= centred.mean(axis=1, keepdims=True)
    power = np.array([each @ each for each in centred])
    loudest = int(power.argmax())
    opposed = centred @ centred[loudest] < -0.5 * np.sqrt(power) * np.sqrt(power[loudest])
    return block @ (np.where(opposed, -1, 1) / channels).astype(np.float32)


def _form(piece: Piece) -> tuple[int, int, np.dtype[Any]]:
    return piece.rate, piece.samples.shape[1], piece.samples.dtype


def _resampled(blocks: Iterator[Floats], source_rate: int, rate: int) -> Iterator[Floats]:
    resampler, offset = soxr.ResampleStream(source_rate, rate, 1), None
    for block in blocks:
        offset = block.mean() if offset is None else offset  # a DC offset would ring at both ends of the file
        block -= offset
        yield resampler.resample_chunk(block)
    yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)
