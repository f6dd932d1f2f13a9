"""Cut calls, or a fixed grid, into the equal windows that a network hears."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from uaf.signal import Floats
from uaf.signal.calls import Call, SoundSpec, find_calls


@dataclass(frozen=True)
class Chunk:
    """At most one window of sound. `call` is the span of the call that it is part of, in samples."""

    start: int
    samples: Floats
    call: tuple[int, int]
    score: float = 0  # the call's


def cut_chunks(blocks: Iterable[Floats], spec: SoundSpec) -> Iterator[Chunk]:
    """The chunks of a stream in order, for a model without a detector."""
    if spec.anchor == "grid":
        return _grid(blocks, spec)
    return (chunk for call in find_calls(blocks, spec) for chunk in chunks_of(call, spec))


def chunks_of(call: Call, spec: SoundSpec) -> Iterator[Chunk]:
    """Evenly spaced chunks from a call's first sample to its last."""
    size, length = spec.chunk_samples, len(call.samples)
    spare = max(length - size, 0)
    steps = max(round(spare / spec.hop_samples), -(-spare // size))
    for step in range(steps + 1):
        offset = spare * step // max(steps, 1)
        span = (call.start, call.start + length)
        yield Chunk(call.start + offset, call.samples[offset : offset + size], span, call.score)


def _grid(blocks: Iterable[Floats], spec: SoundSpec) -> Iterator[Chunk]:
    """A chunk every hop from the first sample, and one more that ends on the last."""
    size = spec.chunk_samples
    held = np.zeros(0, np.float32)
    offset = start = covered = 0

    def chunk_at(first: int) -> Chunk:
        samples = held[first - offset : first - offset + size]
        return Chunk(first, samples, (first, first + len(samples)))

    for block in blocks:
        held = np.concatenate([held, block])
        while start + size <= offset + len(held):
            yield chunk_at(start)
            covered, start = start + size, start + spec.hop_samples
        dropped = max(len(held) - size, 0)
        held, offset = held[dropped:], offset + dropped
    if covered < offset + len(held):
        yield chunk_at(offset)


def centred(length: int, size: int) -> slice:
    """Where `length` samples lie in a window of `size`."""
    first = (size - length) // 2
    return slice(first, first + length)


def windows(pieces: list[Floats], size: int) -> Floats:
    """Pieces of sound as rows, each centred in zeros and free of DC."""
    rows = np.zeros((len(pieces), size), np.float32)
    for row, piece in zip(rows, pieces, strict=True):
        np.subtract(piece, piece.sum() / len(piece), out=row[centred(len(piece), size)])
    return rows
