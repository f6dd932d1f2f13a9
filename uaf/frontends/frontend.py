"""A stream's fixed first step with its cache on disk, shared by training and prediction."""

import hashlib
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uaf.cache import cache_key
from uaf.signal import Floats
from uaf.signal.feature_specs import Features


@dataclass(frozen=True)
class Frontend:
    """Rows of samples, pixels or places to what the network takes. `cache` is a folder for the results."""

    spec: Features
    rate: int
    device: str = "cpu"
    cache: Path | None = None

    def __call__(self, inputs: Floats) -> Floats:
        if self.cache is None or not self.spec.costly:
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
        return self.spec.compute(inputs, self.rate, self.device)
