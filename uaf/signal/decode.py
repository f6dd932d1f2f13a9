"""The one audio reader: any ordinary file to mono blocks at a chosen rate."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
import soxr
from av.container import InputContainer

from uaf.errors import InputError
from uaf.signal import Floats
from uaf.signal.headers import declared_size, was_never_finalised

BLOCK_VALUES = 1 << 18
MIN_RATE, MAX_RATE = 1_000, 768_000
# Self-contained formats only: a playlist could make the decoder open other files or addresses.
FORMATS = "wav,w64,aiff,flac,mp3,mov,ogg,matroska,aac,caf,amr,asf,avi,au,wv,mpegts"
_OPEN_OPTIONS = {
    "format_whitelist": FORMATS,
    "protocol_whitelist": "file",
    "max_size": "131072",  # bytes in a WAV packet: few packets, so little Python
    "max_probe_packets": "1",  # or it searches a WAV for hidden codecs, for longer than decoding takes
}
_SEEK_MARGIN_S = 0.5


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
            raise InputError(f"{path.name} is a folder, not a file.")
        if not path.stat().st_size:
            raise InputError(f"{path.name} is empty (0 bytes).")
    except FileNotFoundError:
        raise InputError(f"{path.name} was not found.") from None
    except OSError as error:
        raise InputError(f"{path.name} cannot be opened: {error.strerror}.") from None


class Recording:
    """One pass over a clip. `seconds` and `notes` are final once `blocks` is exhausted."""

    def __init__(self, clip: Clip, max_seconds: float | None = None) -> None:
        self.clip = clip
        self.max_seconds = max_seconds
        self.seconds = 0.0
        self.source_rate = 0
        self.notes: list[str] = []
        self._name = clip.path.name

    def read(self, rate: int) -> Floats:
        """The whole clip in memory."""
        return np.concatenate(list(self.blocks(rate)))

    def blocks(self, rate: int) -> Iterator[Floats]:
        """Mono float samples at `rate`, in bounded memory."""
        resampler = None
        for block in self.source_blocks():
            if self.source_rate != rate:
                if resampler is None:
                    resampler = soxr.ResampleStream(self.source_rate, rate, 1)
                    offset = block.mean()  # a DC offset would ring at both ends of the file
                block = resampler.resample_chunk(block - offset)
            yield block
        if resampler is not None:
            yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)

    def probe(self) -> float | None:
        """The length that the header states, without decoding. Refuses what `blocks` would not open."""
        with self._open() as container:
            return _stated_seconds(container)

    def _open(self) -> InputContainer:
        path = self.clip.path
        require_file(path)
        try:
            options = {**_OPEN_OPTIONS, "ignore_length": str(int(was_never_finalised(path)))}
            container = av.open(f"file:{os.fspath(path)}", options=options, metadata_errors="ignore")
        except PermissionError:
            raise InputError(f"{self._name} cannot be opened: permission denied.") from None
        except av.FFmpegError:
            raise InputError(f"{self._name} is not an audio file, or its header is damaged.") from None
        try:
            self._check(container)
        except InputError:
            container.close()
            raise
        return container

    def _check(self, container: InputContainer) -> None:
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            raise InputError(f"{self._name} has no sound track that can be decoded.")
        self._check_channel(container.streams.audio[0].channels)
        self._refuse_past_limit(_stated_seconds(container) or 0)

    def _check_channel(self, channels: int) -> None:
        if (channel := self.clip.channel) is not None and not 0 <= channel < channels:
            raise InputError(
                f"{self._name} has no channel {channel + 1} (counting from 1): it has {channels}."
            )

    def _refuse_past_limit(self, seconds: float) -> None:
        if self.max_seconds is not None and seconds > self.max_seconds + 0.5:
            raise InputError(f"{self._name} is longer than the limit of {self.max_seconds / 60:g} minutes.")

    def source_blocks(self) -> Iterator[Floats]:
        """Mono float samples at the file's own rate."""
        with self._open() as container:
            stated = _stated_seconds(container)
            pending: list[Floats] = []
            held = 0
            for samples in self._frames(container):
                if pending and (held >= BLOCK_VALUES or samples.shape[1] != pending[0].shape[1]):
                    yield self._mono(pending)
                    pending, held = [], 0
                pending.append(samples)
                held += samples.size
            if pending:
                yield self._mono(pending)
        if not self.seconds:
            where = f" after {self.clip.start:g} s" if self.clip.start else ", only a header"
            raise InputError(f"{self._name} holds no audio samples{where}.")
        if not self.clip.start and self.clip.end is None:
            self._note_if_cut_short(stated)

    def _frames(self, container: InputContainer) -> Iterator[Floats]:
        """(samples, channels) arrays within the clip's stretch."""
        stream = container.streams.audio[0]
        position = None
        if self.clip.start > _SEEK_MARGIN_S:
            container.seek(int((self.clip.start - _SEEK_MARGIN_S) * av.time_base))
        else:
            position = 0
        for frame in self._decode(container):
            rate = self.source_rate = self.source_rate or frame.sample_rate
            if not MIN_RATE <= rate <= MAX_RATE:
                raise InputError(f"{self._name} has a sample rate of {rate} Hz, outside 1 to 768 kHz.")
            if frame.sample_rate != rate:
                raise InputError(f"{self._name} changes its sample rate after {self.seconds:.1f} s.")
            if position is None:
                origin = max(stream.start_time or 0, 0) * (stream.time_base or 0)
                position = round(((frame.time or 0) - float(origin)) * rate)
            first = max(round(self.clip.start * rate) - position, 0)
            last = None if self.clip.end is None else round(self.clip.end * rate) - position
            if last is not None and last <= 0:
                return
            position += frame.samples
            if len(samples := _as_float(frame)[first:last]):
                yield samples

    def _decode(self, container: InputContainer) -> Iterator[av.AudioFrame]:
        """Every frame that can be decoded: damage costs its own packets, not the rest of the file."""
        damaged = False
        try:
            for packet in container.demux(audio=0):
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    damaged = True
        except av.FFmpegError:
            damaged = True
        if damaged:
            self.notes.append("Part of the file is damaged and was skipped.")

    def _mono(self, frames: list[Floats]) -> Floats:
        block = np.concatenate(frames)
        if self.clip.channel is not None:
            self._check_channel(block.shape[1])
            block = block[:, [self.clip.channel]]
        if not -1e12 < block.min() <= block.max() < 1e12:
            raise InputError(f"{self._name} contains NaN or infinite samples.")
        self.seconds += len(block) / self.source_rate
        self._refuse_past_limit(self.seconds)
        return mix_down(block)

    def _note_if_cut_short(self, stated: float | None) -> None:
        size, declared = self.clip.path.stat().st_size, declared_size(self.clip.path)
        if declared is not None and size < declared - 8:
            stated = self.seconds * declared / size
        elif not self.notes and (stated is None or self.seconds > 0.98 * stated - 0.15):
            return
        promised = f" of about {stated:.2f} s" if stated and stated > self.seconds else ""
        self.notes = [f"The file is truncated or damaged: {self.seconds:.2f} s{promised} were read."]


def mix_down(block: Floats) -> Floats:
    """Average the channels, first flipping any that opposes the loudest one and would cancel it."""
    channels = block.shape[1]
    if channels == 1:
        return block[:, 0]
    mean = np.ones(len(block), np.float32) @ block / len(block)
    centred = block - mean
    covariance = centred.T @ centred
    power = np.diag(covariance)
    loudest = int(power.argmax())
    opposed = covariance[loudest] < -0.5 * np.sqrt(power) * np.sqrt(power[loudest])
    return block @ (np.where(opposed, -1, 1) / channels).astype(np.float32)


def _as_float(frame: av.AudioFrame) -> Floats:
    raw = frame.to_ndarray()
    samples = (raw.T if frame.format.is_planar else raw.reshape(frame.samples, -1)).astype(np.float32)
    if raw.dtype.kind == "u":
        samples -= 128
    if raw.dtype.kind != "f":
        samples *= 2.0 ** (1 - 8 * raw.itemsize)
    return samples


def _stated_seconds(container: InputContainer) -> float | None:
    stream = container.streams.audio[0]
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return container.duration / av.time_base if container.duration else None
