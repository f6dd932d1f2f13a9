"""A user's BirdNET file, opened once."""

import hashlib
from functools import cached_property, lru_cache
from pathlib import Path

import torch

from uaf.birdnet.files import require_reader
from uaf.birdnet.litert import LiteModel
from uaf.birdnet.network import WINDOW, BirdnetNetwork
from uaf.birdnet.tflite import read_operators
from uaf.errors import ModelError
from uaf.signal import Floats


class SoundModel:
    """`network` is None for any file but that of version 2.4 in 32 bits. LiteRT can still run those."""

    def __init__(self, path: Path, device: str, exact: bool) -> None:
        require_reader()
        self.path, self.network = path, None
        try:
            content = path.read_bytes()
            try:
                self.network = BirdnetNetwork(read_operators(content), device, exact)
            except ValueError:
                self._lite = LiteModel(content, torch.get_num_threads(), embedding=True)
        except (OSError, ValueError):
            raise ModelError(f"{path.name} is not a BirdNET .tflite file that can be read.") from None

    @property
    def window(self) -> int:
        return WINDOW if self.network else self._lite.inputs

    def embed(self, windows: torch.Tensor) -> Floats:
        return (
            self.network.embed(windows).cpu().numpy() if self.network else self._lite(windows.cpu().numpy())
        )

    @cached_property
    def sha256(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


def open_sound_model(path: Path, device: str = "cpu", exact: bool = True) -> SoundModel:
    """It is read again if the file has changed."""
    return _opened(path.resolve(), path.stat().st_mtime_ns if path.exists() else 0, device, exact)


@lru_cache(maxsize=3)
def _opened(path: Path, changed: int, device: str, exact: bool) -> SoundModel:
    return SoundModel(path, device, exact)
