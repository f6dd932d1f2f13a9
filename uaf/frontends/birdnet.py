"""Embeddings from a BirdNET `.tflite` file that the user supplies."""

from pathlib import Path
from typing import Literal

import numpy as np
import soxr
import torch
from pydantic import Field, field_serializer

from uaf.birdnet.denoise import denoised
from uaf.birdnet.files import sound_model
from uaf.birdnet.network import RATE
from uaf.birdnet.sound_model import SoundModel, open_sound_model
from uaf.errors import ModelError
from uaf.signal import Floats
from uaf.signal.feature_specs import VectorSpec
from uaf.signal.steady import is_steady


class BirdnetSpec(VectorSpec):
    kind: Literal["birdnet"] = "birdnet"
    file: str = ""  # the user's own .tflite; a checkpoint keeps only its hash
    sha256: str = ""
    denoised: float = Field(default=0, ge=0, le=1)  # the share of a denoised copy in each embedding
    mutes_steady: bool = False  # a window of plain hiss or one tone gives zeros
    exact: bool = True  # or else in bfloat16, on a CPU that has it

    @field_serializer("file", when_used="json")
    def _unnamed(self, file: str) -> str:
        return ""

    def open(self, device: str = "cpu") -> SoundModel:
        model = open_sound_model(
            Path(self.file).expanduser() if self.file else sound_model(), device, self.exact
        )
        if self.sha256 and self.sha256 != model.sha256:
            raise ModelError(f"{model.path.name} is not the BirdNET file that this model was trained with.")
        return model

    def compute(self, inputs: Floats, rate: int, device: str) -> Floats:
        model = self.open(device)
        windows = torch.from_numpy(_fitted(inputs, rate, model.window)).to(device)
        if self.denoised:
            plain, cleaned = np.split(model.embed(torch.cat([windows, denoised(windows)])), 2)
            embeddings = plain + np.float32(self.denoised) * (cleaned - plain)
        else:
            embeddings = model.embed(windows)
        if self.mutes_steady:
            embeddings[is_steady(windows, RATE).cpu().numpy()] = 0
        return embeddings


def _fitted(inputs: Floats, rate: int, size: int) -> Floats:
    """At BirdNET's rate, and cut or padded at the end to its length."""
    if rate == RATE and inputs.shape[1] == size:
        return inputs
    rows = np.zeros((len(inputs), size), np.float32)
    for row, window in zip(rows, inputs, strict=True):
        samples = soxr.resample(window, rate, RATE)[:size]
        row[: len(samples)] = samples
    return rows
