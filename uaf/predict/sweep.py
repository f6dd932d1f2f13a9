"""One input looked at closely: its result, a picture of it, and its results at every step of noise."""

import datetime
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from uaf.parallel import in_parallel
from uaf.predict.evidence import EncodedSound, Evidence
from uaf.predict.model import Model
from uaf.predict.result import Result
from uaf.signal import Floats
from uaf.signal.chunks import Chunk
from uaf.signal.decode import Clip, Recording
from uaf.signal.files import FileName
from uaf.signal.noise import Noise
from uaf.signal.overview import Overview
from uaf.signal.place import Location

STEPS_DB = (20, 15, 10, 5, 0, -5, -10, -15)


@dataclass(frozen=True)
class Analysis:
    """A result, with what was heard and seen."""

    result: Result
    overview: Overview | None
    pixels: Floats | None


class NoiseSweep:
    """Without a `stretch` (start and end seconds, each of which may be None) there is no sweep.

    `framed` is the `pixels` of an earlier analysis of the same photo, which saves finding its subject again.
    """

    def __init__(
        self,
        model: Model,
        audio: FileName | None,
        photo: FileName | None = None,
        stretch: tuple[float | None, float | None] | None = None,
        max_seconds: float | None = None,
        *,
        location: Location | None = None,
        date: datetime.date | None = None,
        framed: Floats | None = None,
    ) -> None:
        model.check_options(None, location, date=date)
        model.check_inputs(audio is not None, photo is not None)
        self.model, self._stretch = model, stretch
        self._file = photo if audio is None else audio
        self._recording = None if audio is None else Recording(Clip(Path(audio)), max_seconds)
        self._first, self._chunks = 0, list[Chunk]()
        pixels, seen = framed, None if framed is None else model.encoder.encode_photo(framed)
        if photo is not None and framed is None:
            pixels, seen = model.frame(photo)
        overview, sound = None, None
        if self._recording:
            spec = model.config.sound
            overview = Overview(spec.sample_rate)
            chunks = model.encoder.chunks(overview.watch(self._recording.blocks(spec.sample_rate)))
            runs = list(model.encoder.encode_sound(self._keep_stretch(chunks)))
            sound = [EncodedSound.join(runs)] if runs else []
        self._evidence = Evidence(sound, seen, model.encoder.place(location, date))
        self.clean = Analysis(model.conclude(self._evidence, self._file, self._recording), overview, pixels)

    def targets(self) -> dict[str, list[str]]:
        """Where noise can go for this input, each set of streams under one name."""
        given = {"audio": self._evidence.sound, "photo": self._evidence.photo}
        inputs = self.model.config.network.main_inputs
        present = {name for kind, streams in inputs.items() if given[kind] for name in streams}
        names = {tuple(streams): name for name, streams in self.model.encoder.noise_targets().items()}
        return {name: list(streams) for streams, name in names.items() if present.issuperset(streams)}

    def sweep(self) -> Iterator[tuple[Noise, Result]]:
        """What `predict` gives for each step and target. Each encoder runs once for each step."""
        stretch = self._stretch
        assert stretch is not None
        encoder, clean, targets = self.model.encoder, self._evidence, self.targets()

        def encode(snr_db: float) -> tuple[Noise, Evidence]:
            noise, noisy = Noise(snr_db, "audio", *stretch), clean
            if clean.sound and self._chunks:
                (whole,) = clean.sound
                noisy = replace(noisy, sound=[EncodedSound.join(list(self._with_noise(whole, noise)))])
            if clean.photo and self.clean.pixels is not None:
                noisy = replace(
                    noisy,
                    photo=encoder.encode_noisy_photo(
                        self.clean.pixels, clean.photo, replace(noise, on="photo")
                    ),
                )
            return noise, noisy

        for noise, noisy in (in_parallel if encoder.parallel else map)(encode, STEPS_DB):
            for target, streams in targets.items():
                result = self.model.conclude(clean.taking(streams, noisy), self._file, self._recording)
                yield replace(noise, on=target), result

    def _with_noise(self, whole: EncodedSound, noise: Noise) -> Iterator[EncodedSound]:
        encoder, first, last = self.model.encoder, self._first, self._first + len(self._chunks)
        yield whole[:first]
        for start in range(0, len(self._chunks), encoder.batch):
            batch = slice(start, start + encoder.batch)
            yield encoder.encode_noisy_sound(noise, self._chunks[batch], whole[first:last][batch])
        yield whole[last:]

    def _keep_stretch(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        rate = self.model.config.sound.sample_rate
        start, end = self._stretch or (np.inf, np.inf)
        for chunk in chunks:
            if chunk.start + len(chunk.samples) <= (start or 0) * rate:
                self._first += 1
            elif end is None or chunk.start < end * rate:
                self._chunks.append(chunk)
            yield chunk
