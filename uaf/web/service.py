"""What the server does for a request, whichever way it came. Every failure leaves as one sentence."""

import logging
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from uaf.errors import InputError, UafError
from uaf.plots.style import LABEL_COLOURS
from uaf.plots.timeline import Timeline
from uaf.predict.model import Model
from uaf.predict.result import Record, Result
from uaf.predict.sweep import Analysis, NoiseSweep
from uaf.signal import Floats
from uaf.signal.decode import Clip, Recording
from uaf.signal.encode import write_audio
from uaf.signal.noise import Noise
from uaf.signal.overview import Overview
from uaf.web import settings as limits
from uaf.web.arguments import Place, number, read_place
from uaf.web.examples import Examples
from uaf.web.lanes import Lane
from uaf.web.messages import languages
from uaf.web.model_cache import ModelCache
from uaf.web.settings import Settings
from uaf.web.uploads import Uploads
from uaf.web.views import Presenter, View, model_view, sound_view
from uaf.web.zerogpu import ZeroGpu, is_zero_gpu

Answer = TypeVar("Answer")
FAILED = "Something went wrong on our side. Please try again."
_LONG_S = 120
_MAX_SECONDS = 60 * limits.MAX_MINUTES
_MOST_PLAYED_S = 30
_FRAMED_KEPT = 8


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.uploads = settings, Uploads()
        self.gpu = ZeroGpu(settings, self.uploads.root) if is_zero_gpu() else None
        self.models = ModelCache(settings, "cpu" if self.gpu else None)
        self.examples = Examples(settings.examples, self.uploads.root)
        self.examples.report_unused({key: model.config for key, model in self.models.owned.items()})
        self.short, self.long, self.sweeps, self.light = Lane(2, 28), Lane(1, 4), Lane(1, 12), Lane(2, 8)
        self.photos = Lane(1, 20)  # a photo can take seconds to decode, and the first one loads an encoder
        self._framed: dict[tuple[str, Path], Floats] = {}  # from an answer until the sweep that follows it

    @cached_property
    def setup(self) -> View:
        return {
            "models": [self.describe(key) for key in self.models.owned],
            "visitorModels": self.settings.visitor_models,
            "maxMegabytes": limits.MAX_FILE_MB,
            "maxMinutes": limits.MAX_MINUTES,
            "maxStretch": limits.MAX_STRETCH_S,
            "keepMinutes": limits.KEEP_MINUTES,
            "liveWindow": limits.LIVE_WINDOW_S,
            "languages": languages(),
            "colours": LABEL_COLOURS,
        }

    def describe(self, name: object) -> View:
        key, model = self.models.key(name), self.models.get(name)
        examples = self.examples.offered(key, model.config)
        return model_view(key, model, key in self.models.owned, examples)

    def predict(
        self, audio: object, model: object, photo: object, noise: tuple[Any, Any], place: object = None
    ) -> Record:
        """The endpoint's record. It names the file as the caller did, never by its place on the server."""
        given = audio or photo
        name = (
            Path(str(given.get("orig_name") or given.get("path") if isinstance(given, dict) else given)).name
            if given
            else None
        )
        result = Result("error")
        try:
            loaded = self.models.get(model)
            result.model = loaded.name
            sound, picture = self._file(audio), self._file(photo)
            injected = None if noise[0] is None else Noise(number(noise[0]), str(noise[1] or "audio"))
            work = partial(
                Model.predict,
                audio=sound,
                photo=picture,
                noise=injected,
                max_seconds=_MAX_SECONDS,
                **read_place(place),
            )
            result = self._run(loaded, work, sound, picture)
        except Exception as error:
            result.error = sentence(error)
        result.file = name
        return result.to_dict()

    def analyse(self, model: object, audio: object, photo: object, place: object = None) -> View:
        loaded, sound, picture = self.models.get(model), self._file(audio), self._file(photo)
        work = partial(_analyse, audio=sound, photo=picture, place=read_place(place), longest=_MAX_SECONDS)
        analysis = self._run(loaded, work, sound, picture)
        analysis.result.file = Path(analysis.result.file or "").name
        if picture and analysis.pixels is not None:
            kept = [(key, each) for key, each in list(self._framed.items()) if key[1].exists()]
            self._framed = dict([*kept[-_FRAMED_KEPT:], ((loaded.name, picture), analysis.pixels)])
        return Presenter(loaded, analysis).first()

    def wants_gpu(self, model: object, audio: object, photo: object) -> bool:
        if not self.gpu or photo or (seconds := self._seconds(self._file(audio))) <= _LONG_S:
            return False
        return self.gpu.is_worth_it(self.models.get(model), seconds)

    def sweep(
        self, model: object, audio: object, photo: object, start: object, end: object, place: object = None
    ) -> View:
        loaded, sound, picture = self.models.get(model), self._file(audio), self._file(photo)
        stretch = (None if start is None else number(start), None if end is None else number(end))
        Noise(0, "audio", *stretch)  # refuses a stretch that makes no sense
        if stretch[1] is not None and stretch[1] - (stretch[0] or 0) > limits.MAX_STRETCH_S:
            raise InputError(f"The noisy stretch can be at most {limits.MAX_STRETCH_S} s long.")
        longest = limits.MAX_STRETCH_S if stretch[1] is None else _MAX_SECONDS

        def work() -> View:
            framed = self._framed.pop((loaded.name, picture), None) if picture else None
            sweep = NoiseSweep(loaded, sound, picture, stretch, longest, framed=framed, **read_place(place))
            return Presenter(loaded, sweep.clean).sweep(sweep)

        return (self.long if self._seconds(sound) > _LONG_S else self.sweeps).run(work)

    def live(self, model: object, sound: bytes, place: object = None) -> View:
        """The last few seconds from a microphone. The server keeps nothing between calls."""
        loaded = self.models.get(model)
        with self._scratch_file() as path:
            path.write_bytes(sound)
            work = partial(_analyse, loaded, path, None, read_place(place), 2 * limits.LIVE_WINDOW_S)
            analysis = self.light.run(work)
        return Presenter(loaded, analysis).first(downloads=False)

    def playable(self, model: object, audio: object, start: object, end: object) -> bytes:
        """A stretch as a plain WAV, as the model hears it, whatever the browser could decode itself."""
        rate = min(self.models.get(model).config.sound.sample_rate, 48_000)
        samples = self.light.run(partial(self._stretch(audio, start, end, _MOST_PLAYED_S).read, rate))
        samples = samples - samples.mean()
        return self._wav(samples * (0.9 / max(abs(samples).max(), 1e-4)), rate, "pcm_s16le")

    def excerpt(self, audio: object, start: object, end: object) -> bytes:
        """A stretch to download: mono, at the recording's own rate and level."""
        if number(end) - number(start) > limits.MAX_STRETCH_S:
            raise InputError(f"A download can be at most {limits.MAX_STRETCH_S} s long.")
        recording = self._stretch(audio, start, end, limits.MAX_STRETCH_S)

        def work() -> bytes:
            return self._wav(
                np.concatenate(list(recording.source_blocks())), recording.source_rate, "pcm_s24le"
            )

        return self.sweeps.run(work)

    def picture(self, model: object, audio: object, start: object, end: object) -> View:
        """A closer picture of a stretch than the whole recording's."""
        config, recording = self.models.get(model).config, self._stretch(audio, start, end, _LONG_S + 1)

        def work() -> View:
            overview = Overview(config.sound.sample_rate)
            for _ in overview.watch(recording.blocks(overview.rate)):
                pass
            return sound_view(Timeline(config, overview), recording.clip.start)

        return self.light.run(work)

    def _stretch(self, audio: object, start: object, end: object, longest: float) -> Recording:
        source, first = self._file(audio), max(number(start), 0)
        if source is None or first > _MAX_SECONDS:
            raise InputError("There is nothing to play.")
        return Recording(Clip(source, first, min(number(end), first + longest)))

    def _wav(self, samples: Floats, rate: int, codec: str) -> bytes:
        with self._scratch_file() as path:
            return write_audio(path, samples, rate, codec).read_bytes()

    def _file(self, reference: object) -> Path | None:
        if isinstance(reference, str) and reference.startswith("example:"):
            return self.examples.find(reference.removeprefix("example:"))
        return self.uploads.find(reference)

    def _seconds(self, sound: Path | None) -> float:
        """How long a recording may be. A header can be silent or wrong, so a short one must prove it."""
        if sound is None:
            return 0
        stated = Recording(Clip(sound), _MAX_SECONDS).probe() or 0
        return stated if stated > _LONG_S else self.short.run(partial(_decoded_seconds, sound))

    def _run(
        self, model: Model, work: Callable[[Model], Answer], sound: Path | None, photo: Path | None
    ) -> Answer:
        seconds = self._seconds(sound)
        if seconds <= _LONG_S:
            return (self.photos if photo else self.short).run(partial(work, model))
        if self.gpu and not photo:
            return self.long.run(partial(self.gpu.run, work, model, seconds))
        return self.long.run(partial(work, model))

    @contextmanager
    def _scratch_file(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.uploads.root) as folder:
            yield Path(folder, "microphone.wav")


def sentence(error: Exception) -> str:
    """What a visitor is told. A fault of ours goes to the log, for it may name places on the server."""
    if isinstance(error, UafError):
        return str(error)
    logging.getLogger(__name__).error("A request failed.", exc_info=error)
    return FAILED


def _decoded_seconds(sound: Path) -> float:
    recording = Recording(Clip(sound, 0, _LONG_S + 1))
    for _ in recording.source_blocks():
        pass
    return recording.seconds if recording.seconds <= _LONG_S else _MAX_SECONDS


def _analyse(model: Model, audio: Path | None, photo: Path | None, place: Place, longest: float) -> Analysis:
    return NoiseSweep(model, audio, photo, max_seconds=longest, **place).clean
