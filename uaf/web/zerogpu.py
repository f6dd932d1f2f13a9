"""ZeroGPU lends a GPU by the call, against each visitor's small quota. Only long recordings ask for it."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import gradio

from uaf.errors import InputError
from uaf.predict.model import Model
from uaf.web.settings import Settings
from uaf.web.shelf import Shelf

Answer = TypeVar("Answer")
_DURATION_S = 40


def is_zero_gpu() -> bool:
    return os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "true")


class Lender:
    """Holds second copies of the owner's models on CUDA. Make it before the app launches."""

    def __init__(self, settings: Settings) -> None:
        import spaces

        self._models = Shelf(settings, "cuda").owned

        def on_gpu(key: str, work: Callable[[Model], Any]) -> Any:
            try:
                return work(self._models[key])
            except InputError as error:  # raised across the fork, it would lose its message
                return error

        self._on_gpu = spaces.GPU(duration=_DURATION_S)(on_gpu)

    def run(self, key: str, work: Callable[[Model], Answer], on_cpu: Model) -> Answer:
        """`work` must pickle. A spent quota, or any other refusal, falls back to the CPU."""
        if key not in self._models:
            return work(on_cpu)
        try:
            answer = self._on_gpu(key, work)
        except gradio.Error:
            return work(on_cpu)
        if isinstance(answer, InputError):
            raise answer
        return answer
