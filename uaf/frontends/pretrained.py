"""Pretrained encoders. They are fetched by name, as safetensors, and run no remote code."""

import json
import os
import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import torch

from uaf.errors import ModelError
from uaf.hub.ids import HUB_ID

Encoder = TypeVar("Encoder")
ENCODER_FILES = ["config.json", "preprocessor_config.json", "model*.safetensors*"]
_LOADING = threading.Lock()  # transformers imports its parts on first use, which two threads cannot do


def encoder_folder(name: str) -> Path:
    from uaf.hub.client import fetch

    if os.path.isdir(name):
        return Path(name)
    if hub_id := HUB_ID.fullmatch(name):
        return fetch(hub_id["repo"], hub_id["revision"], ENCODER_FILES)
    raise ModelError(f"The encoder '{name}' is neither a folder nor owner/name on the Hub.")


def load_transformer(name: str) -> tuple[Any, Path]:
    folder = encoder_folder(name)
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


def pixel_statistics(folder: Path) -> list[torch.Tensor]:
    """The mean and deviation of each colour, by which an image model standardises its input."""
    settings = json.loads((folder / "preprocessor_config.json").read_bytes())
    return [torch.tensor(settings[key]).reshape(3, 1, 1) for key in ("image_mean", "image_std")]


def load_once(load: Callable[[str, str], Encoder]) -> Callable[[str, str], Encoder]:
    """Threads that ask at once get the same encoder, loaded once."""
    cached = lru_cache(maxsize=3)(load)

    def in_turn(name: str, device: str) -> Encoder:
        with _LOADING:
            return cached(name, device)

    return lru_cache(maxsize=3)(in_turn)  # one that is loaded waits for no other
