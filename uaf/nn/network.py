"""The one network: named streams joined by a fusion rule."""

from collections.abc import Mapping
from typing import cast

import torch
from torch import Tensor, nn

from uaf.nn.fusion import FUSIONS, Fused, Fusion, StreamOutput
from uaf.nn.precision import full_precision
from uaf.nn.spec import NetworkSpec
from uaf.nn.stream import KnownMaps, Stream
from uaf.signal.calls import SoundSpec

GATE_CLASSES = CALL, BACKGROUND, OTHER = range(3)  # what the gate, itself a Network, tells apart
_DURATIONS_S = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6)


class Network(nn.Module):
    def __init__(
        self,
        spec: NetworkSpec,
        sound: SoundSpec,
        classes: int,
        backbones: Mapping[str, nn.Module] | None = None,
    ) -> None:
        super().__init__()
        self.spec, self.classes, self.names = spec, classes, list(spec.streams)
        prototypes = classes + spec.scores_species  # the last is of other species
        self.streams = nn.ModuleList(
            Stream(stream, sound, prototypes, (backbones or {}).get(name))
            for name, stream in spec.streams.items()
        )
        self._timed = spec.sound_streams if spec.duration else []
        widths = [self.stream(name).width + len(_DURATIONS_S) * (name in self._timed) for name in self.names]
        self.fusion: Fusion = FUSIONS[spec.fusion](widths, spec, classes)
        self.to(memory_format=torch.channels_last)

    def stream(self, name: str) -> Stream:
        return cast(Stream, self.streams[self.names.index(name)])

    def encode(
        self, name: str, inputs: Tensor, seconds: Tensor | None = None, known: KnownMaps | None = None
    ) -> tuple[StreamOutput, Tensor]:
        """One stream's output and signature. `seconds` is the length of each chunk's whole call."""
        embedding, signature = self.stream(name)(inputs, known)
        if name in self._timed and seconds is not None:
            longer = (seconds[:, None] / seconds.new_tensor(_DURATIONS_S)).log()
            embedding = torch.cat([embedding, 2 * (2 * longer).tanh()], dim=1)
        with full_precision(inputs):
            return self.fusion.head(self.names.index(name), embedding), signature

    def familiarity(self, name: str, signature: Tensor) -> Tensor:
        return self.stream(name).familiarity(signature)

    def fuse(self, outputs: Mapping[str, StreamOutput], present: Tensor | None = None) -> Fused:
        """Fuse the given streams. An output of one row, such as a photo's, joins every row of the others."""
        some = max((output.mu for output in outputs.values()), key=len)
        rows = len(some)
        if present is None:
            present = some.new_tensor([name in outputs for name in self.names]).expand(rows, -1)
        ordered = [
            StreamOutput(*(part.expand(rows, -1) for part in outputs[name]))
            if name in outputs
            else StreamOutput(*(some.new_ones(rows, width) for width in (*size, self.classes)))
            for name, size in zip(self.names, self.fusion.sizes, strict=True)
        ]
        with full_precision(some):
            return self.fusion(ordered, present)
