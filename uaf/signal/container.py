"""Every format but plain WAV, through FFmpeg, with silence wherever its clock runs on without sound."""

import os
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition
from numpy.typing import NDArray

from uaf.errors import InputError
from uaf.signal.bare import LARGEST_FRAME, FrameCount, is_frame, stray_bytes
from uaf.signal.headers import Header, ogg_links
from uaf.signal.track import PIECE_BYTES, Piece, Track

# Self-contained formats only: a playlist could make the decoder open other files or addresses.
FORMATS = "wav,w64,aiff,flac,mp3,mov,ogg,matroska,aac,caf,amr,asf,avi,au,wv,mpegts"
_OPEN_OPTIONS = {
    "format_whitelist": FORMATS,
    "protocol_whitelist": "file",
    "max_size": str(PIECE_BYTES),  # bytes in a WAV packet: few packets, so little Python
    "max_probe_packets": "1",  # or it searches a WAV for hidden codecs, for longer than decoding takes
}
_STATE_THEIR_LENGTH = ("flac", "mov", "caf", "wv", "au", "avi")  # FFmpeg may guess that of others
_SEEK_EXACTLY = ("flac", "mov", "matroska", "ogg", "wv")  # and so does uncompressed sound
_JITTER_S = 0.1  # timestamps may be this far ahead of the samples without a gap
_MOST_SILENCE_S = 24 * 3600  # more is a broken clock
_AMR_SILENT_BYTES, _AMR_FRAME_S = 7, 0.02
_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
Frame = tuple[float | None, int, NDArray[Any]]  # seconds from the container's start, rate, samples


class ContainerTrack(Track):
    def __init__(self, path: Path, header: Header) -> None:
        self._path, self._header, self._links = path, header, [0]
        self._open()
        self._format = self._container.format.name.split(",")[0]
        if self._format == "ogg":
            self._links = ogg_links(path) or [0]
        self.channels, self._stated = self._stream.channels, self._stated_end()
        if self._stated and self._length_is_reliable():
            self.promised, self.slack = self._stated, min(0.15 + 0.02 * self._stated, 0.5)

    def close(self) -> None:
        self._container.close()

    def exceeds(self, limit: float) -> bool:
        return (self._stated or 0) > limit and super().exceeds(limit)

    def seconds(self, limit: float) -> float | None:
        if self._stated is None or (self.promised and self._header.share == 1):
            return self._stated
        seconds = 0.0
        for link in range(len(self._links)):
            if not self._rewind(link):
                continue
            tick = float(self._stream.time_base or 0)
            for packet in self._packets():
                if (seconds := seconds + (packet.duration or 0) * tick) > limit:
                    return seconds
        return seconds

    def pieces(self, start: float) -> Iterator[Piece]:
        position = rate = 0
        silence = 0.0
        self.cut = False
        for link in range(len(self._links)):
            frames, began = self._frames_from(start, link)
            link_start = position / rate if rate else 0
            for time, new_rate, samples in frames:
                if new_rate != rate:
                    position, rate = round((position / rate if rate else began) * new_rate), new_rate
                if time is not None and (gap := link_start + time - position / rate) > _JITTER_S:
                    if silence + gap > _MOST_SILENCE_S:
                        self.damaged = self.estimated = True
                        link_start -= gap
                    else:
                        yield from _silence(position, round(gap * rate), rate, samples.shape[1])
                        position, silence = position + round(gap * rate), silence + gap
                yield Piece(position, rate, samples)
                position += len(samples)
        if rate and self._format in ("wav", "w64", "aiff") and 0 < self._header.share < 1:
            self.promised = position / rate / self._header.share

    def _open(self, link: int | None = None) -> None:
        name, url = self._path.name, f"file:{os.fspath(self._path)}"
        options = _OPEN_OPTIONS | {"ignore_length": str(int(self._header.unfinalised))}
        if self._header.format == "aac":
            options["fflags"] = "+noparse"  # the parser loses each frame's place in the file
        if link is not None and len(self._links) > 1:  # FFmpeg stops where a chain changes its rate
            first, last = [*self._links, 0][link : link + 2]
            url = f"subfile:{url}"
            options |= {"protocol_whitelist": "subfile,file", "start": str(first), "end": str(last)}
        try:
            container = av.open(url, "r", self._header.format, options, metadata_errors="ignore")
        except av.FFmpegError:
            raise InputError(f"{name} is not an audio file, or its header is damaged.") from None
        streams = [each for each in container.streams.audio if each.codec_context is not None]
        if not streams:
            container.close()
            raise InputError(f"{name} has no sound track that can be decoded.")
        self._container: InputContainer = container
        self._stream: AudioStream = max(
            streams, key=lambda each: bool(each.disposition & Disposition.default)
        )
        self._origin = max(container.start_time or 0, 0) / av.time_base
        if self._origin < _JITTER_S and self._stream.codec_context.name == "opus":
            self._origin = 0  # FFmpeg counts the codec's delay in the start, but not in the frames' times
        self._fresh = True

    def _rewind(self, link: int) -> bool:
        """Whether this part of the file can be read."""
        if not self._fresh or len(self._links) > 1:
            self.close()
            try:
                self._open(link)
            except InputError:
                self.cut = self.estimated = True
                return False
        return True

    def _stated_end(self) -> float | None:
        stream, whole = self._stream, self._container.duration
        if self._format == "aac":
            return np.inf  # it states none, but its frames are quick to count
        if stream.duration and stream.time_base:
            return float((max(stream.start_time or 0, 0) + stream.duration) * stream.time_base) - self._origin
        return whole / av.time_base - self._origin if whole else None

    def _length_is_reliable(self) -> bool:
        """Whether the stated length is the file's own word on this track."""
        header = self._header
        if self._format == "matroska":  # which states only the length of its longest track
            return not self._stream.duration and (header.share < 1 or len(self._container.streams) == 1)
        return self._format in _STATE_THEIR_LENGTH or header.frames is not None

    def _frames_from(self, start: float, link: int) -> tuple[Iterator[Frame], float]:
        """The frames, and the time at which they begin: by seeking, where that keeps the clock."""
        if not self._rewind(link):
            return iter(()), 0
        if start > 0 and self._seeks_exactly():
            self._fresh = False
            try:
                self._container.seek(int((self._origin + start) * av.time_base))
            except av.FFmpegError:
                pass
            else:
                frames = self._frames()
                first = next(frames, None)
                if first and first[0] is not None and first[0] <= start + _JITTER_S:
                    self.damaged = False
                    return chain([first], frames), first[0]
            self.damaged = self.cut = False
            return self._frames_from(0, link)
        return self._frames(), 0

    def _seeks_exactly(self) -> bool:
        if self._format == "mp3":
            return not self._count().skipped
        plain = self._stream.codec_context.name.startswith("pcm_")
        return len(self._links) == 1 and (plain or self._format in _SEEK_EXACTLY)

    def _count(self) -> FrameCount:
        status = self._path.stat()
        return _count_frames(self._path, self._header, status.st_size, status.st_mtime_ns)

    def _packets(self) -> Iterator[av.Packet]:
        self._fresh = False
        try:
            yield from self._container.demux(self._stream)
        except av.FFmpegError:
            self.cut = True

    def _frames(self) -> Iterator[Frame]:
        """Every frame that can be decoded: damage costs its own packets, not the rest of the file."""
        return self._bare_frames() if self._format in LARGEST_FRAME else self._timed_frames()

    def _timed_frames(self) -> Iterator[Frame]:
        codec, origin = self._stream.codec_context, self._origin
        only_rate = codec.sample_rate if self._format == "flac" else None  # its timestamps count samples
        # Where timestamps have no checksum, one past the end is damage.
        latest = (self._stated or np.inf) + 1 if self._format in ("mpegts", "matroska") else np.inf
        for packet in self._packets():
            frames = _decoded(packet)
            if frames is None and codec.name.startswith("amr") and packet.size <= _AMR_SILENT_BYTES:
                yield None, codec.sample_rate, np.zeros((round(_AMR_FRAME_S * codec.sample_rate), 1), "f4")
            elif frames is None:
                self.cut = True
            for frame in frames or ():
                if self.cut:
                    self.damaged, self.cut = True, False
                time, rate = frame.time, frame.sample_rate
                timed = time is not None and time - origin < latest and only_rate in (None, rate)
                yield time - origin if timed else None, rate, _samples(frame)

    def _bare_frames(self) -> Iterator[Frame]:
        largest, time, end = LARGEST_FRAME[self._format], None, None
        for packet in self._packets():
            if packet.size and not is_frame(packet, largest):
                continue
            frames = _decoded(packet)
            if frames is None:
                self.cut = True
                continue
            if (position := packet.pos) is not None:
                stray = stray_bytes(self._path, end, position) if end and position > end else 0
                if stray and time is not None:
                    self.damaged = self.estimated = True
                    time += stray * self._count().seconds_per_byte(self._header)
                end, self.cut = position + packet.size, False
            for frame in frames:
                if time is None:
                    time = (frame.time or 0) - self._origin
                yield time, (rate := frame.sample_rate), _samples(frame)
                time += frame.samples / rate
        size = self._path.stat().st_size
        if end and end < size:
            self.cut = stray_bytes(self._path, end, size) > (0 if self.cut else largest)


@lru_cache(64)
def _count_frames(path: Path, header: Header, *version: int) -> FrameCount:
    track = ContainerTrack(path, header)
    try:
        return FrameCount.of(track._packets(), LARGEST_FRAME[track._format])
    finally:
        track.close()


def _decoded(packet: av.Packet) -> list[Any] | None:
    try:
        return packet.decode()
    except av.FFmpegError:
        return None


def _samples(frame: av.AudioFrame) -> NDArray[Any]:
    kind, count = _TYPES[frame.format.name.rstrip("p")], frame.samples
    planes: Any = frame.planes
    channels = frame.layout.nb_channels
    if channels > 1 and frame.format.is_planar:
        return np.array([np.frombuffer(plane, kind, count) for plane in planes[:channels]]).T
    return np.frombuffer(planes[0], kind, count * channels).reshape(count, channels)


def _silence(first: int, count: int, rate: int, channels: int) -> Iterator[Piece]:
    zeros = np.zeros((PIECE_BYTES // 4 // channels, channels), np.float32)
    for done in range(0, count, len(zeros)):
        yield Piece(first + done, rate, zeros[: count - done], missing=True)
