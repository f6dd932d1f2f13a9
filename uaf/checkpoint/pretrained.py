"""Pretrained encoders. They are fetched by name, as safetensors, and run no remote code."""

import json
import os
import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import soxr
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from uaf.checkpoint.locate import HUB_ID, WEIGHTS
from uaf.errors import ModelError
from uaf.nn.efficientnet import EfficientNet
from uaf.nn.network import Network
from uaf.nn.spec import EfficientNetSpec, NetworkSpec
from uaf.signal import Floats
from uaf.signal.feature_specs import PhotoSpec

Encoder = TypeVar("Encoder")
PHOTO_SIDE = 224
ENCODER_FILES = ["config.json", "preprocessor_config.json", "model*.safetensors*"]
_LOADING = threading.Lock()  # transformers imports its parts on first use, which two threads cannot do


def _folder(name: str) -> Path:
    from uaf.checkpoint.hub import fetch

    if os.path.isdir(name):
        return Path(name)
    if hub_id := HUB_ID.fullmatch(name):
        return fetch(hub_id["repo"], hub_id["revision"], ENCODER_FILES)
    raise ModelError(f"The encoder '{name}' is neither a folder nor owner/name on the Hub.")


def _load(name: str) -> tuple[Any, Path]:
    folder = _folder(name)
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model = transformers.AutoModel.from_pretrained(
            folder, use_safetensors=True, trust_remote_code=False, dtype=torch.float32
        )
    except (OSError, ValueError, KeyError, RuntimeError):
        raise ModelError(
            f"The encoder {name} is not a transformers model with safetensors weights."
        ) from None
    return model, folder


class PhotoEncoder(nn.Module):
    """Pixels (batch, 3, height, width) from 0 to 1, to one vector each."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, name: str) -> None:
        super().__init__()
        self.model, folder = _load(name)
        try:
            settings = json.loads((folder / "preprocessor_config.json").read_bytes())
            for buffer, key in (("mean", "image_mean"), ("deviation", "image_std")):
                self.register_buffer(buffer, torch.tensor(settings[key]).reshape(3, 1, 1), persistent=False)
        except (OSError, ValueError, KeyError, RuntimeError):
            raise ModelError(f"The encoder {name} does not say how to prepare a photo.") from None

    def forward(self, pixels: Tensor) -> Tensor:
        return self.with_patches(pixels)[0]

    def with_patches(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The vectors, and a (batch, rows, columns, size) grid that says what is where."""
        output = self.model(pixel_values=(pixels - self.mean) / self.deviation)
        hidden = output.last_hidden_state
        if hidden.ndim == 4:
            return output.pooler_output.flatten(1), hidden.permute(0, 2, 3, 1)
        rows, columns = (side // self.model.config.patch_size for side in pixels.shape[2:])
        return hidden[:, 0], hidden[:, -rows * columns :].unflatten(1, (rows, columns))


class AudioEncoder:
    """Windows of sound to the mean and deviation, over time, of every layer of a transformers model."""

    def __init__(self, name: str, device: str) -> None:
        from transformers import AutoFeatureExtractor

        model, folder = _load(name)
        self.model = (model.get_encoder() if model.config.is_encoder_decoder else model).to(device).eval()
        try:
            self.extractor = AutoFeatureExtractor.from_pretrained(folder, trust_remote_code=False)
            self.rate = self.extractor.sampling_rate
        except (OSError, ValueError, AttributeError, ImportError):
            raise ModelError(f"The encoder {name} does not say how to prepare a sound.") from None

    def __call__(self, windows: Floats, rate: int) -> Floats:
        return np.stack([self._embed(soxr.resample(window, rate, self.rate)) for window in windows])

    @torch.inference_mode()
    def _embed(self, samples: Floats) -> Floats:
        samples = samples / max(np.abs(samples).max(), 1e-10)
        inputs = self.extractor(samples, sampling_rate=self.rate, return_tensors="pt").to(self.model.device)
        layers = torch.cat(self.model(**inputs, output_hidden_states=True).hidden_states)
        # Whisper pads everything to 30 s, and the padding must not drown the sound.
        heard = len(samples) / getattr(self.extractor, "n_samples", len(samples))
        layers = layers[:, : max(round(heard * layers.shape[1]), 2)]
        return torch.cat([layers.mean(dim=1), layers.std(dim=1)]).flatten().cpu().numpy()


def _kept(load: Callable[[str, str], Encoder]) -> Callable[[str, str], Encoder]:
    """Threads that ask at once get the same encoder, loaded once."""
    cached = lru_cache(maxsize=3)(load)

    def in_turn(name: str, device: str) -> Encoder:
        with _LOADING:
            return cached(name, device)

    return lru_cache(maxsize=3)(in_turn)  # one that is loaded waits for no other


@_kept
def frozen_photo_encoder(name: str, device: str) -> PhotoEncoder:
    return PhotoEncoder(name).to(device).eval().requires_grad_(False)


@_kept
def frozen_audio_encoder(name: str, device: str) -> AudioEncoder:
    return AudioEncoder(name, device)


def tunable_backbones(spec: NetworkSpec) -> dict[str, nn.Module]:
    """A fresh copy of each encoder that the network fine-tunes."""
    return {
        name: PhotoEncoder(stream.features.model)
        for name, stream in spec.streams.items()
        if isinstance(stream.features, PhotoSpec) and not stream.features.frozen
    }


def start_pretrained(network: Network, wanted: NetworkSpec) -> None:
    """Before training: the weights that its encoders start from."""
    for stream, spec in wanted.streams.items():
        if isinstance(spec.encoder, EfficientNetSpec) and (name := spec.encoder.start_from):
            file, encoder = _folder(name) / WEIGHTS, network.stream(stream).encoder
            assert isinstance(encoder, EfficientNet)
            try:
                encoder.start_from(load_file(file))
            except (OSError, SafetensorError, KeyError, RuntimeError):
                raise ModelError(f"{name} is not timm's EfficientNet-B0 with safetensors weights.") from None
