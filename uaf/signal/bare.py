"""Bare MP3 and AAC streams have no clock, so time that damage took is told from the bytes that it took."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import av

from uaf.signal.headers import Header, past_tags

LARGEST_FRAME = {"mp3": 2881, "aac": 8191}  # bytes


def is_frame(packet: av.Packet, largest: int) -> bool:
    return 0 < packet.size <= largest and memoryview(packet)[0] == 0xFF


def stray_bytes(path: Path, start: int, end: int) -> int:
    """The bytes between two frames that are damage: not the tags where files were joined."""
    with path.open("rb") as file:
        tags_end = past_tags(file, start)
    stray = max(end - tags_end, 0)
    return 0 if tags_end > start and stray <= LARGEST_FRAME["mp3"] else stray


@dataclass
class FrameCount:
    frames: int = 0
    seconds: float = 0
    size: int = 0
    skipped: int = 0  # bytes between frames

    @classmethod
    def of(cls, packets: Iterable[av.Packet], largest: int) -> "FrameCount":
        count, ticks, first, last = cls(), 0, None, None
        for packet in packets:
            if is_frame(packet, largest):
                first, last = first or packet, packet
                count.frames += 1
                count.size += packet.size
                ticks += packet.duration or 0
        if first and last:
            count.seconds = float(ticks * last.time_base)
            count.skipped = (last.pos or 0) + last.size - (first.pos or 0) - count.size
        return count

    def seconds_per_byte(self, header: Header) -> float:
        """Of damaged bytes. Where the file counts its own frames, those that are missing lay there."""
        if header.frames and header.share == 1 and self.skipped:
            return max(header.frames - self.frames, 0) * self.seconds / self.frames / self.skipped
        return self.seconds / self.size
