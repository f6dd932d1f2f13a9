"""The parts of a network that are measured from the training data rather than learned."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from uaf.frontends.photo import PhotoSpec, frozen_photo_encoder
from uaf.nn.encoders import Dense
from uaf.nn.network import Network
from uaf.signal.inputs import PHOTO_SIDE
from uaf.signal.photo import read_photo, to_pixels
from uaf.train.call_batches import CallBatches

_MOST_SAMPLES, _MOST_PIXEL_SAMPLES = 4_000, 200
_LOCATOR_PHOTOS = 48


def _samples(batches: CallBatches, name: str) -> Iterator[tuple[Tensor, Tensor]]:
    """A stream's inputs with their classes. `batches` must be free of augmentation."""
    features, seen = batches.spec.streams[name].features, 0
    most = _MOST_PIXEL_SAMPLES if isinstance(features, PhotoSpec) and not features.frozen else _MOST_SAMPLES
    for index in range(len(batches)):
        batch = batches[index]
        present = batch.targets[name].present > 0
        if present.any():
            yield batch.inputs[name][present], batch.target[present].argmax(dim=1)
        if (seen := seen + len(present)) >= most:
            return


@torch.no_grad()
def standardise(network: Network, batches: CallBatches) -> None:
    """Before training: each dense encoder's mean, deviation and choice of features."""
    network.eval()
    for name in network.names:
        stream = network.stream(name)
        if not isinstance(encoder := stream.encoder, Dense):
            continue
        found = [(stream.maps(inputs).flatten(1, 2), classes) for inputs, classes in _samples(batches, name)]
        if not found:
            continue
        set_scale(encoder, *map(torch.cat, zip(*found, strict=True)))


def set_scale(encoder: Dense, maps: Tensor, classes: Tensor) -> None:
    """`maps` are (samples, features, frames)."""
    deviation = maps.std(dim=(0, 2), correction=0)
    encoder.mean.copy_(maps.mean(dim=(0, 2)))
    encoder.deviation.copy_(deviation.clamp_min(0.02 * deviation.median() + 1e-6))
    if len(encoder.selected) < len(encoder.mean):
        encoder.selected.copy_(select_features(maps.mean(dim=2), classes, len(encoder.selected)))


def select_features(values: Tensor, classes: Tensor, count: int) -> Tensor:
    """Correlation-based selection: greedily, features that follow the class but not each other."""
    values = (values - values.mean(dim=0)) / values.std(dim=0, correction=0).clamp_min(1e-9)
    members = functional.one_hot(classes).float()
    means = members.T @ values / members.sum(dim=0).clamp_min(1)[:, None]
    relevance = (members.mean(dim=0) @ means.square()).sqrt()  # the correlation ratio
    redundancy = (values.T @ values / len(values)).abs()
    picked: list[int] = []
    for _ in range(count):
        overlap = redundancy[picked][:, picked].sum() + 2 * redundancy[picked].sum(dim=0) + 1
        merit = (relevance[picked].sum() + relevance) / overlap.sqrt()
        merit[picked] = -1
        picked.append(int(merit.argmax()))
    return torch.tensor(picked)


@torch.no_grad()
def describe_training_data(network: Network, batches: CallBatches) -> None:
    """After training: each class's mean signature, and how a photo's subject differs from its background."""
    network.eval()
    for name in network.names:
        stream = network.stream(name)
        totals = torch.zeros_like(stream.prototypes)
        for inputs, classes in _samples(batches, name):
            totals.index_add_(0, classes, functional.normalize(stream(inputs)[1]))
        stream.prototypes.copy_(functional.normalize(totals))
        features = network.spec.streams[name].features
        if isinstance(features, PhotoSpec) and features.frozen:
            data = batches.data
            photos = [data.rows[row].photo for some in batches.photos.values() for row in some]
            device = data.frontends[name].device
            stream.locator.copy_(subject_direction(features, list(filter(None, photos)), device))


@torch.no_grad()
def subject_direction(features: PhotoSpec, photos: Sequence[Path], device: str) -> Tensor:
    """Photos have their subject in the middle more often than in the corners."""
    directions = []
    for photo in photos[:: max(len(photos) // _LOCATOR_PHOTOS, 1)]:
        pixels = torch.tensor(np.array([to_pixels(read_photo(photo), PHOTO_SIDE, PHOTO_SIDE)]), device=device)
        patches = functional.normalize(
            frozen_photo_encoder(features.model, device).with_patches(pixels)[1][0], dim=-1
        )
        third, far = len(patches) // 3, len(patches) - 3
        middle, corners = patches[third:-third, third:-third], patches[1::far, 1::far]
        directions.append(middle.mean(dim=(0, 1)) - corners.mean(dim=(0, 1)))
    return functional.normalize(torch.stack(directions).mean(dim=0), dim=0).cpu()
