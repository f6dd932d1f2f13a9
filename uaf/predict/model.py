"""The predictor: `load` a model, then `predict`."""

import copy
import datetime
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import torch

from uaf.checkpoint.birdnet import with_birdnet_labels
from uaf.checkpoint.locate import Source, locate
from uaf.checkpoint.store import Checkpoint, read_checkpoint, revision
from uaf.errors import InputError
from uaf.memory import reuse_freed_memory
from uaf.nn.layers import folded
from uaf.parallel import in_parallel
from uaf.predict.decide import Judge
from uaf.predict.encoder import StreamEncoder
from uaf.predict.evidence import EncodedPhoto, Evidence
from uaf.predict.grouping import Group, Opened, grouped
from uaf.predict.result import Result
from uaf.predict.species import SpeciesJudge
from uaf.signal import Floats
from uaf.signal.chunks import Chunk
from uaf.signal.decode import Clip, Recording
from uaf.signal.files import FileName, is_photo
from uaf.signal.noise import Noise
from uaf.signal.photo import read_photo
from uaf.signal.place import Location


def load(model: FileName, device: str | None = None) -> "Model":
    """A bundled name, a folder, or `owner/name[@revision]` on the Hub. It runs on CUDA if there is one."""
    return open_source(locate(model), device)


def open_source(source: Source, device: str | None = None, cache: Path | None = None) -> "Model":
    reuse_freed_memory()
    checkpoint = read_checkpoint(source)
    return Model(checkpoint, f"{source.name}@{revision(source, checkpoint.config)}", device, cache)


class Model:
    """Safe to share between threads. `cache` is a folder in which to keep frozen encoders' embeddings."""

    def __init__(
        self, checkpoint: Checkpoint, name: str, device: str | None = None, cache: Path | None = None
    ) -> None:
        device = device or ("cuda" if torch.cuda.is_available() else "cpu")
        if device.startswith("cuda") and not torch.cuda.is_available():
            raise InputError("There is no CUDA device here.")
        checkpoint = with_birdnet_labels(checkpoint)
        self.name, self.config, self.trained_on = name, checkpoint.config, checkpoint.trained_on
        ready = copy.deepcopy(replace(checkpoint, trained_on=frozenset()))
        folded(ready.modules()).to(device)
        self.encoder, species = StreamEncoder(ready, device, cache), self.config.network.scores_species
        self.judge = SpeciesJudge(self.config) if species else Judge(self.config, ready.network)
        wording = self.config.about.wording
        self._scientific = {label: each.scientific for label, each in wording.items() if each.scientific}

    @property
    def labels(self) -> tuple[str, ...]:
        return self.config.labels

    def predict(
        self,
        audio: FileName | None = None,
        photo: FileName | None = None,
        *,
        noise: Noise | None = None,
        location: Location | None = None,
        date: datetime.date | None = None,
        max_seconds: float | None = None,
        min_confidence: float = 0,
    ) -> Result:
        """The answer for a recording, a photo or both. `location` is (latitude, longitude) in degrees."""
        self.check_options(noise, location, min_confidence, date)
        self.check_inputs(audio is not None, photo is not None, noise)
        recording = None if audio is None else Recording(Clip(Path(audio)), max_seconds)
        evidence = self._photo_and_place(photo, noise, location, date)
        if recording:
            evidence = replace(evidence, sound=self.encoder.encode_sound(self.chunks(recording), noise))
        return self.conclude(evidence, photo if audio is None else audio, recording, min_confidence)

    def predict_many(
        self,
        files: Iterable[FileName],
        photo: FileName | None = None,
        *,
        noise: Noise | None = None,
        location: Location | None = None,
        date: datetime.date | None = None,
        min_confidence: float = 0,
    ) -> Iterator[Result]:
        """A result for each recording or photo, in order. A bad file gives an `error` result."""
        self.check_options(noise, location, min_confidence, date)
        photo_and_place = cache(partial(self._photo_and_place, photo, noise, location, date))

        def opened(file: FileName) -> Opened | None:
            if is_photo(Path(file)):
                return None
            self.check_inputs(True, photo is not None, noise)
            photo_and_place()
            return Opened.of(file, self.config.sound.sample_rate)

        def hear(group: Group) -> tuple[Group, list[Result]]:
            if not group.short:
                return group, []
            sound, rows = self.encoder.encode_clips([each.head for each in group.short], noise)
            return group, self.judge.decide_each(replace(photo_and_place(), sound=sound), rows)

        groups = grouped(files, opened, self.config.sound.chunk_samples)
        for (short, file, last), results in (in_parallel if self.encoder.parallel else map)(hear, groups):
            for each, result in zip(short, results, strict=True):
                yield self._describe(result, each.file, each.recording, min_confidence)
            if file is None:
                continue
            try:
                if isinstance(last, InputError):
                    raise last
                if last is None:
                    yield self.predict(photo=file, noise=noise, location=location, date=date)
                else:
                    sound = self.encoder.encode_sound(self.encoder.chunks(last.blocks()), noise)
                    evidence = replace(photo_and_place(), sound=sound)
                    yield self.conclude(evidence, file, last.recording, min_confidence)
            except InputError as error:
                yield Result("error", os.fspath(file), self.name, error=str(error))

    def check_options(
        self,
        noise: Noise | None,
        location: Location | None,
        min_confidence: float = 0,
        date: datetime.date | None = None,
    ) -> None:
        """Refuse what this model has no stream for, whatever the input."""
        self.encoder.noisy_streams(noise)
        if not 0 <= min_confidence <= 1:
            raise InputError(f"The minimum confidence must be from 0 to 1, not {min_confidence:g}.")
        if location is not None and not self.config.network.location_stream:
            raise InputError("This model has no location stream.")
        if date is not None and not self.config.network.location_stream:
            raise InputError("This model has no location stream, so it takes no date.")
        if date is not None and location is None:
            raise InputError("A date is of use only with a place: give the latitude and longitude too.")
        if not isinstance(date, datetime.date | None):
            raise InputError(f"The date must be a datetime.date, not {date!r}.")
        if location is not None and not (abs(location[0]) <= 90 and abs(location[1]) <= 180):
            raise InputError("Latitude must be within ±90 degrees and longitude within ±180.")

    def check_inputs(self, audio: bool, photo: bool, noise: Noise | None = None) -> None:
        spec, noisy = self.config.network, set(self.encoder.noisy_streams(noise))
        if not audio and not photo:
            raise InputError("Give a recording, a photo or both.")
        if photo and not spec.photo_stream:
            raise InputError("This model has no photo stream: it takes sound only.")
        if audio and not spec.sound_streams:
            raise InputError("This model has no sound stream: it takes photos only.")
        if noisy and not noisy & {*spec.sound_streams * audio, *[spec.photo_stream] * photo}:
            raise InputError(f"The noise is on the {'photo' if audio else 'sound'}, but none was given.")

    def chunks(self, recording: Recording) -> Iterator[Chunk]:
        return self.encoder.chunks(recording.blocks(self.config.sound.sample_rate))

    def predict_samples(self, samples: Floats, noise: Noise | None = None) -> Result:
        """The answer for mono samples at the model's rate."""
        return self.judge.decide(Evidence(self.encoder.encode_sound(self.encoder.chunks([samples]), noise)))

    def frame(self, photo: FileName) -> tuple[Floats, EncodedPhoto]:
        return self.encoder.frame(read_photo(Path(photo)))

    def conclude(
        self,
        evidence: Evidence,
        file: FileName | None,
        recording: Recording | None,
        min_confidence: float = 0,
    ) -> Result:
        return self._describe(self.judge.decide(evidence), file, recording, min_confidence)

    def _describe(
        self, result: Result, file: FileName | None, recording: Recording | None, min_confidence: float
    ) -> Result:
        result.file, result.model = None if file is None else os.fspath(file), self.name
        for each in filter(None, (result, result.without_place)):
            each.min_confidence, each.scientific = min_confidence, self._scientific
        result.credit = self.config.credit
        if recording:
            result.duration, result.caveats = recording.seconds, recording.notes + result.caveats
        return result

    def _photo_and_place(
        self,
        photo: FileName | None,
        noise: Noise | None,
        location: Location | None,
        date: datetime.date | None,
    ) -> Evidence:
        seen = None if photo is None else self.encoder.encode_noisy_photo(*self.frame(photo), noise)
        return Evidence(None, seen, self.encoder.place(location, date))
