"""What the encoders make of an input, before any fusion. It can be fused many ways at little cost."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from uaf.nn.fusion import StreamOutput
from uaf.signal import Floats


class Screening(NamedTuple):
    """Where each chunk lies and how like the model's animal it is, judged before any noise is injected."""

    spans: NDArray[np.float64]  # (chunks, 2) seconds
    call_spans: NDArray[np.float64]  # those of each chunk's whole call
    detector: Floats  # its log-odds for that call
    gate: Floats  # its log-odds of being in scope
    background: Floats  # its chance of being mere background
    familiarity: Floats

    def take(self, rows: slice | NDArray[np.bool_]) -> "Screening":
        return Screening._make(column[rows] for column in self)

    def calls(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Each call's first chunk, and its number of chunks."""
        starts = np.concatenate([[-1], self.call_spans[:, 0], [-1]])
        bounds = (starts[1:] != starts[:-1]).nonzero()[0]
        return bounds[:-1], bounds[1:] - bounds[:-1]

    @classmethod
    def join(cls, runs: list["Screening"]) -> "Screening":
        return runs[0] if len(runs) == 1 else cls(*map(np.concatenate, zip(*runs, strict=True)))


@dataclass(frozen=True)
class EncodedSound:
    """A run of chunks."""

    chunks: Screening
    outputs: dict[str, StreamOutput]

    def __len__(self) -> int:
        return len(self.chunks.spans)

    def __getitem__(self, rows: slice) -> "EncodedSound":
        outputs = {
            name: StreamOutput(*(part[rows] for part in output)) for name, output in self.outputs.items()
        }
        return EncodedSound(self.chunks.take(rows), outputs)

    @classmethod
    def join(cls, runs: list["EncodedSound"]) -> "EncodedSound":
        outputs = {
            name: StreamOutput(*map(torch.cat, zip(*(run.outputs[name] for run in runs), strict=True)))
            for name in runs[0].outputs
        }
        return cls(Screening.join([run.chunks for run in runs]), outputs)


@dataclass(frozen=True)
class EncodedPhoto:
    outputs: dict[str, StreamOutput]
    familiarity: float  # noise can take it out of scope, as it would an uploaded photo


@dataclass(frozen=True)
class Evidence:
    """`sound` is None without a recording and empty without a call. It is read once, so it may be lazy."""

    sound: Iterable[EncodedSound] | None = None
    photo: EncodedPhoto | None = None
    location: dict[str, StreamOutput] = field(default_factory=dict)

    def taking(self, streams: Collection[str], other: "Evidence") -> "Evidence":
        """This evidence, but with these streams' outputs from other evidence of the same input."""

        def mixed(own: dict[str, StreamOutput], theirs: dict[str, StreamOutput]) -> dict[str, StreamOutput]:
            return {name: theirs[name] if name in streams else output for name, output in own.items()}

        sound, photo = self.sound, self.photo
        if sound is not None and other.sound is not None:
            pairs = zip(sound, other.sound, strict=True)
            sound = [replace(own, outputs=mixed(own.outputs, theirs.outputs)) for own, theirs in pairs]
        if photo and any(name in streams for name in photo.outputs):
            photo = other.photo
        return replace(self, sound=sound, photo=photo)
