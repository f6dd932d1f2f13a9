"""Decoded calls in a file on disk, so that data larger than memory train as any other."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from numpy.typing import NDArray

from uaf.cache import cache_key
from uaf.data.rows import Row
from uaf.progress import track
from uaf.signal import Floats
from uaf.signal.calls import SoundSpec, find_calls
from uaf.signal.chorus import loud_and_quiet
from uaf.signal.decode import Clip, Recording
from uaf.signal.encode import write_audio

_CODECS = (("libopus", "ogg"), ("libmp3lame", "mp3"), ("libmp3lame", "mp3"), ("aac", "m4a"))
_CODEC_PIECE_S = 5


class Corpus:
    """Each owner (a row, say) has pieces of sound, scaled to a peak of 1 and kept as 16-bit floats."""

    def __init__(self, stem: Path, rate: int, owners: Callable[[], Iterable[Iterable[Floats]]]) -> None:
        self.rate, self.stem = rate, stem
        index = stem.with_suffix(".npz")
        with FileLock(stem.with_suffix(".lock")):
            if not index.exists():
                counts, lengths = self._write(owners())
                np.savez(stem.with_suffix(".partial.npz"), counts=counts, lengths=lengths)
                stem.with_suffix(".partial.npz").replace(index)
        self._loud_and_quiet: dict[int, tuple[NDArray[np.intp], NDArray[np.intp]]] = {}
        with np.load(index) as stored:
            self._first_piece = np.concatenate([[0], stored["counts"].cumsum()]).astype(int)
            self._first_sample = np.concatenate([[0], stored["lengths"].cumsum()]).astype(int)

    @classmethod
    def of_rows(cls, rows: Sequence[Row], sound: SoundSpec, cache: Path) -> "Corpus":
        """The calls of each row. A row in which none is found is kept whole: its label says there is one."""

        def pieces(row: Row) -> Iterator[Floats]:
            found = False
            if row.audio and sound.anchor == "calls":
                for call in find_calls(Recording(row.audio).blocks(sound.sample_rate), sound):
                    found = True
                    yield call.samples
            if row.audio and not found:
                yield from _whole(Recording(row.audio), sound.sample_rate)

        stem = cache / f"calls-{cache_key(sound, [row.fingerprints for row in rows])}"
        return cls(stem, sound.sample_rate, lambda: map(pieces, track(rows, "Finding calls")))

    def __len__(self) -> int:
        return len(self._first_sample) - 1

    def pieces(self, owner: int) -> range:
        return range(self._first_piece[owner], self._first_piece[owner + 1])

    def pick(self, owner: int, chance: float) -> int:
        """One of an owner's pieces, the longer the likelier. `chance` is from 0 to 1."""
        first, last = self._first_sample[self._first_piece[owner : owner + 2]]
        return int(self._first_sample.searchsorted(first + int(chance * (last - first)), "right")) - 1

    def length(self, owner: int) -> int:
        return int(np.diff(self._first_sample[self._first_piece[owner : owner + 2]])[0])

    def loud_and_quiet(self, piece: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        if piece not in self._loud_and_quiet:
            self._loud_and_quiet[piece] = loud_and_quiet(self.samples(piece), self.rate)
        return self._loud_and_quiet[piece]

    def samples(self, piece: int, coded: bool = False) -> NDArray[np.float16]:
        store = self._coded if coded else self._clean
        return store[self._first_sample[piece] : self._first_sample[piece + 1]]

    def draw(self, owner: int, rng: np.random.Generator, coded: bool = False) -> NDArray[np.float16]:
        return self.samples(self.pick(owner, rng.random()), coded)

    def unmap(self) -> None:
        """Windows cannot delete a mapped file. They are mapped again when needed."""
        for name in ("_clean", "_coded"):
            vars(self).pop(name, None)

    def remove(self) -> None:
        self.unmap()
        for suffix in (".npz", ".clean"):
            self.stem.with_suffix(suffix).unlink(missing_ok=True)

    def _write(self, owners: Iterable[Iterable[Floats]]) -> tuple[list[int], list[int]]:
        counts, lengths = [], []
        with self.stem.with_suffix(".clean").open("wb") as file:
            for pieces in owners:
                counts.append(0)
                for piece in pieces:
                    centred = piece - piece.mean()
                    scaled = torch.from_numpy(centred / max(np.abs(centred).max(), 1e-10))
                    file.write(scaled.half().numpy().tobytes())  # several times faster than NumPy's cast
                    counts[-1] += 1
                    lengths.append(len(piece))
        return counts, lengths

    @cached_property
    def _clean(self) -> NDArray[np.float16]:
        return np.asarray(np.memmap(self.stem.with_suffix(".clean"), np.float16, "r"))

    @cached_property
    def _coded(self) -> NDArray[np.float16]:
        """The same samples after a lossy codec."""
        path, step, rng = (
            self.stem.with_suffix(".coded"),
            _CODEC_PIECE_S * self.rate,
            np.random.default_rng(0),
        )
        with FileLock(self.stem.with_suffix(".lock")):
            if not path.exists():
                with (
                    tempfile.TemporaryDirectory() as scratch,
                    path.with_suffix(".partial").open("wb") as file,
                ):
                    for first in range(0, len(self._clean), step):
                        piece = (self._clean[first : first + step] / 2).astype(np.float32)
                        file.write(
                            (2 * _round_trip(piece, self.rate, rng, scratch)).astype(np.float16).tobytes()
                        )
                path.with_suffix(".partial").replace(path)
        return np.asarray(np.memmap(path, np.float16, "r"))

    def __getstate__(self) -> dict[str, Any]:
        """Other processes map the files for themselves."""
        return {name: value for name, value in vars(self).items() if name not in ("_clean", "_coded")}


def _whole(recording: Recording, rate: int) -> Iterator[Floats]:
    """A recording in as few pieces as bounded memory allows."""
    held: list[Floats] = []
    for block in recording.blocks(rate):
        if sum(map(len, held)) > 600 * rate and len(block) > rate:
            yield np.concatenate(held)
            held = []
        held.append(block)
    yield np.concatenate([*held, np.zeros(int(not sum(map(len, held))), np.float32)])


def _round_trip(samples: Floats, rate: int, rng: np.random.Generator, scratch: str) -> Floats:
    codec, suffix = _CODECS[rng.integers(len(_CODECS))]
    bit_rate = int(rng.choice([24_000, 32_000, 48_000]))
    padded = np.pad(samples, (0, rate // 4))
    path = write_audio(Path(scratch, f"piece.{suffix}"), padded, rate, codec, bit_rate)
    return Recording(Clip(path)).read(rate)[: len(samples)]
