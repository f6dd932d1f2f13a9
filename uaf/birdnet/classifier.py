"""BirdNET's classifier and range model, for its birds alone."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from uaf.birdnet.classes import read_classes
from uaf.birdnet.files import BirdnetFiles, find_files
from uaf.birdnet.litert import LiteModel
from uaf.birdnet.sound_model import open_sound_model
from uaf.errors import ModelError

CLASSES = 6_522
_BACKGROUND = ("Environmental", "Noise")


class Classifier:
    """Tensors in and out are on the CPU."""

    def __init__(self, files: BirdnetFiles) -> None:
        network = open_sound_model(files.sound_model, exact=False).network
        if network is None or len(network.bias) != CLASSES:
            raise ModelError(f"{files.sound_model.name} is not BirdNET 2.4's sound model in 32 bits.")
        classes = read_classes(files.labels)
        if len({each.common for each in classes}) != CLASSES or len(classes) != CLASSES:
            raise ModelError(f"{files.labels.name} does not hold the {CLASSES:,} labels of BirdNET 2.4.")
        try:
            self._ranges = LiteModel(files.range_model.read_bytes())
            if (self._ranges.inputs, self._ranges.outputs) != (3, CLASSES):
                raise ValueError("another model")
        except (OSError, ValueError):
            raise ModelError(f"{files.range_model.name} is not BirdNET 2.4's range model.") from None
        self.birds, self._network = [each for each in classes if each.is_bird], network
        self._is_bird = torch.tensor([each.is_bird for each in classes])
        self._is_other = ~self._is_bird & torch.tensor([each.common not in _BACKGROUND for each in classes])

    def logits(self, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """Of each bird, and of each other animal, voice or machine."""
        logits = torch.addmm(self._network.bias, embeddings, self._network.weight.T)
        return logits[:, self._is_bird], logits[:, self._is_other]

    def ranges(self, places: Tensor) -> Tensor:
        """How often each bird is reported, from 0 to 1, for rows of latitude, longitude and week."""
        return torch.from_numpy(self._ranges(places.numpy().astype(np.float32)))[:, self._is_bird]


def open_classifier() -> Classifier:
    """From the user's files. They are read again if they have changed."""
    files = find_files()
    return _opened(files, tuple(path.stat().st_mtime_ns for path in vars(files).values()))


@lru_cache(maxsize=1)
def _opened(files: BirdnetFiles, changed: tuple[int, ...]) -> Classifier:
    return Classifier(files)
