"""The fixed first step of each stream, shared by training and prediction. Encoders load on first use."""

import hashlib
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from uaf.cache import cache_key
from uaf.checkpoint.birdnet import open_birdnet
from uaf.checkpoint.pretrained import frozen_audio_encoder, frozen_photo_encoder
from uaf.signal import Floats
from uaf.signal.feature_specs import (
    BirdnetSpec,
    FeatureSpec,
    HandcraftedSpec,
    LocationSpec,
    PhotoSpec,
    PretrainedAudioSpec,
)


def is_costly(spec: FeatureSpec) -> bool:
    """Whether a stream starts with a frozen step whose output is worth caching."""
    if isinstance(spec, PhotoSpec):
        return spec.frozen
    return isinstance(spec, HandcraftedSpec | PretrainedAudioSpec | BirdnetSpec)


@dataclass(frozen=True)
class Frontend:
    """Rows of samples, pixels or places to what the network takes. `cache` is a folder for the results."""

    spec: FeatureSpec
    rate: int
    device: str = "cpu"
    cache: Path | None = None

    def __call__(self, inputs: Floats) -> Floats:
        if self.cache is None or not is_costly(self.spec):
            return self._compute(inputs)
        settings = cache_key(self.spec.model_dump_json(exclude={"size", "file"}), self.rate).encode()
        keys = [hashlib.sha256(settings + row.tobytes()).digest() for row in inputs]
        self.cache.mkdir(parents=True, exist_ok=True)
        with closing(
            sqlite3.connect(self.cache / "embeddings.sqlite", timeout=600, isolation_level=None)
        ) as db:
            db.execute("PRAGMA synchronous = OFF")
            db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            found = [
                db.execute("SELECT vector FROM vectors WHERE key = ?", (key,)).fetchone() for key in keys
            ]
            if missing := [index for index, row in enumerate(found) if row is None]:
                for index, vector in zip(missing, self._compute(inputs[missing]), strict=True):
                    found[index] = (vector.tobytes(),)
                    db.execute("INSERT OR IGNORE INTO vectors VALUES (?, ?)", (keys[index], *found[index]))
        return np.stack([np.frombuffer(row[0], np.float32) for row in found])

    def _compute(self, inputs: Floats) -> Floats:
        match self.spec:
            case HandcraftedSpec(sets=sets):
                from uaf.signal.handcrafted import describe

                return describe(inputs, self.rate, sets)
            case PretrainedAudioSpec(model=name):
                return frozen_audio_encoder(name, self.device)(inputs, self.rate)
            case BirdnetSpec():
                return open_birdnet(self.spec)(inputs, self.rate)
            case PhotoSpec(model=name, frozen=True):
                encoder = frozen_photo_encoder(name, self.device)
                with torch.no_grad():
                    return encoder(torch.tensor(inputs, device=self.device)).cpu().numpy()
            case LocationSpec():
                north, east = np.radians(inputs[:, :2]).T  # onto a sphere, where the date line is no edge
                return np.stack(
                    [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], 1
                )
            case _:
                return inputs
