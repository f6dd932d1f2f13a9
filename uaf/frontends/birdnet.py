"""Embeddings from a BirdNET `.tflite` file that the user supplies."""

import hashlib
import os
import threading
import warnings
from pathlib import Path
from typing import Literal

import numpy as np
import soxr
import torch

from uaf.errors import ModelError
from uaf.signal import Floats
from uaf.signal.feature_specs import VectorSpec

VARIABLE = "UAF_BIRDNET"
RATE = 48_000


class BirdnetSpec(VectorSpec):
    kind: Literal["birdnet"] = "birdnet"
    file: str = ""  # the user's own .tflite; a checkpoint keeps only its hash
    sha256: str = ""

    def compute(self, inputs: Floats, rate: int, device: str) -> Floats:
        return open_birdnet(self)(inputs, rate)


class Birdnet:
    def __init__(self, file: str) -> None:
        try:
            from ai_edge_litert.interpreter import Interpreter
        except ImportError:
            raise ModelError("BirdNET streams need the `birdnet` extra: pip install '.[birdnet]'.") from None
        try:
            content = Path(file).read_bytes()
            with warnings.catch_warnings(action="ignore"):  # that keeping inner tensors is for debugging
                self._interpreter = Interpreter(
                    model_content=content,
                    num_threads=torch.get_num_threads(),
                    experimental_preserve_all_tensors=True,
                )
            self._interpreter.allocate_tensors()
        except (OSError, ValueError, RuntimeError):
            raise ModelError(f"{Path(file).name} is not a BirdNET .tflite file that can be read.") from None
        self.sha256 = hashlib.sha256(content).hexdigest()
        self._input = self._interpreter.get_input_details()[0]
        self._embedding = self._interpreter.get_output_details()[0]["index"] - 1  # what the classifier reads
        self._lock = threading.Lock()

    def __call__(self, windows: Floats, rate: int) -> Floats:
        with self._lock:
            return np.stack([self._embed(soxr.resample(window, rate, RATE)) for window in windows])

    def _embed(self, samples: Floats) -> Floats:
        row = np.zeros(self._input["shape"], np.float32)
        row[0, : len(samples)] = samples[: row.shape[1]]
        self._interpreter.set_tensor(self._input["index"], row)
        self._interpreter.invoke()
        return self._interpreter.get_tensor(self._embedding)[0]


def open_birdnet(spec: BirdnetSpec) -> Birdnet:
    """Training opens the file by name, and the model then finds it again by its hash."""
    if spec.sha256 in _by_hash:
        return _by_hash[spec.sha256]
    file = spec.file or os.environ.get(VARIABLE)
    if not file:
        raise ModelError(
            f"This model listens through BirdNET: set {VARIABLE} to the path of its .tflite file."
        )
    birdnet = Birdnet(file)
    if spec.sha256 not in ("", birdnet.sha256):
        raise ModelError(f"{Path(file).name} is not the BirdNET file that this model was trained with.")
    return _by_hash.setdefault(birdnet.sha256, birdnet)


_by_hash: dict[str, Birdnet] = {}
