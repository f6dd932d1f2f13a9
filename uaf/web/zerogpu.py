"""ZeroGPU lends a GPU by the call, against each visitor's small quota. Only slow work asks for it."""

import logging
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from uaf.errors import InputError
from uaf.frontends.handcrafted import HandcraftedSpec
from uaf.predict.model import Model
from uaf.signal import voices
from uaf.signal.encode import write_audio
from uaf.web.model_cache import ModelCache
from uaf.web.settings import Settings

Answer = TypeVar("Answer")
_DURATION_S = 40
_SLOW_S = 15  # on the CPU
_SAMPLE_S = 20


def is_zero_gpu() -> bool:
    return os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "true")


class ZeroGpu:
    """Holds second copies of the owner's models on CUDA. Make it before the app launches."""

    def __init__(self, settings: Settings, scratch: Path) -> None:
        import spaces

        self._models = {
            model.name: model for model in ModelCache(settings, "cuda").owned.values() if _uses_gpu(model)
        }
        calls = np.resize(voices.pig(), _SAMPLE_S * voices.RATE)
        self._sample = write_audio(scratch / "timing.wav", calls, voices.RATE)
        self._cpu_seconds: dict[str, float] = {}  # for a second of sound

        def on_gpu(name: str, work: Callable[[Model], Any]) -> Any:
            try:
                return work(self._models[name])
            except InputError as error:  # raised across the fork, it would lose its message
                return error

        self._on_gpu = spaces.GPU(duration=_DURATION_S)(on_gpu)

    def run(self, work: Callable[[Model], Answer], on_cpu: Model, seconds: float) -> Answer:
        """`work`, on so many seconds of sound, must pickle. However ZeroGPU fails, the CPU takes over."""
        if not self.is_worth_it(on_cpu, seconds):
            return work(on_cpu)
        try:
            answer = self._on_gpu(on_cpu.name, work)
        except Exception as error:
            logging.getLogger(__name__).warning("ZeroGPU failed, so the CPU is used: %r", error)
            return work(on_cpu)
        if isinstance(answer, InputError):
            raise answer
        return answer

    def is_worth_it(self, on_cpu: Model, seconds: float) -> bool:
        return on_cpu.name in self._models and seconds * self._pace(on_cpu) >= _SLOW_S

    def _pace(self, model: Model) -> float:
        if model.name not in self._cpu_seconds:
            model.predict(self._sample)  # a first run is slow for reasons of its own
            started = time.perf_counter()
            model.predict(self._sample)
            self._cpu_seconds[model.name] = (time.perf_counter() - started) / _SAMPLE_S
        return self._cpu_seconds[model.name]


def _uses_gpu(model: Model) -> bool:
    streams = model.config.network.streams.values()
    return not any(isinstance(each.features, HandcraftedSpec) for each in streams)
