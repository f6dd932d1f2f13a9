"""What the encoders make of an input, before any fusion. It can be fused many ways at little cost."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from numpy.typing import NDArray

from uaf.nn.fusion import StreamOutput
from uaf.signal import Floats


@dataclass(frozen=True)
class EncodedSound:
    """A run of chunks. `signs` are judged on the clean sound, whatever noise the streams have met."""

    spans: NDArray[np.float64]  # (chunks, 2) seconds
    signs: Floats  # (chunks, 3): the chance of being background, the log-odds of being in scope, familiarity
    outputs: dict[str, StreamOutput]

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, rows: slice) -> "EncodedSound":
        outputs = {
            name: StreamOutput(*(part[rows] for part in output)) for name, output in self.outputs.items()
        }
        return EncodedSound(self.spans[rows], self.signs[rows], outputs)

    @classmethod
    def join(cls, runs: list["EncodedSound"]) -> "EncodedSound":
        outputs = {
            name: StreamOutput(*map(torch.cat, zip(*(run.outputs[name] for run in runs), strict=True)))
            for name in runs[0].outputs
        }
        spans, signs = [run.spans for run in runs], [run.signs for run in runs]
        return cls(np.concatenate(spans), np.concatenate(signs), outputs)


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
