"""What the encoders make of an input, before any fusion. It can be fused many ways at little cost."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from numpy.typing import NDArray

from uaf.nn.fusion import Belief
from uaf.signal import Floats


@dataclass(frozen=True)
class Heard:
    """A run of chunks. `signs` are judged on the clean sound, whatever noise the beliefs have met."""

    spans: NDArray[np.float64]  # (chunks, 2) seconds
    signs: Floats  # (chunks, 3): the chance of being background, the log-odds of being in scope, familiarity
    beliefs: dict[str, Belief]

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, rows: slice) -> "Heard":
        beliefs = {name: Belief(*(part[rows] for part in belief)) for name, belief in self.beliefs.items()}
        return Heard(self.spans[rows], self.signs[rows], beliefs)

    @classmethod
    def join(cls, runs: list["Heard"]) -> "Heard":
        beliefs = {
            name: Belief(*map(torch.cat, zip(*(run.beliefs[name] for run in runs), strict=True)))
            for name in runs[0].beliefs
        }
        spans, signs = [run.spans for run in runs], [run.signs for run in runs]
        return cls(np.concatenate(spans), np.concatenate(signs), beliefs)


@dataclass(frozen=True)
class Seen:
    beliefs: dict[str, Belief]
    familiarity: float  # noise can take it out of scope, as it would an uploaded photo


@dataclass(frozen=True)
class Evidence:
    """`sound` is None without a recording and empty without a call. It is read once, so it may be lazy."""

    sound: Iterable[Heard] | None = None
    photo: Seen | None = None
    location: dict[str, Belief] = field(default_factory=dict)

    def taking(self, streams: Collection[str], other: "Evidence") -> "Evidence":
        """This evidence, but with these streams' beliefs from other evidence of the same input."""

        def mixed(own: dict[str, Belief], theirs: dict[str, Belief]) -> dict[str, Belief]:
            return {name: theirs[name] if name in streams else belief for name, belief in own.items()}

        sound, photo = self.sound, self.photo
        if sound is not None and other.sound is not None:
            pairs = zip(sound, other.sound, strict=True)
            sound = [replace(own, beliefs=mixed(own.beliefs, theirs.beliefs)) for own, theirs in pairs]
        if photo and any(name in streams for name in photo.beliefs):
            photo = other.photo
        return replace(self, sound=sound, photo=photo)
