"""The bird paper's hand-crafted features."""

from typing import Literal

from pydantic import Field

from uaf.signal import Floats
from uaf.signal.feature_specs import VectorSpec


class HandcraftedSpec(VectorSpec):
    kind: Literal["handcrafted"] = "handcrafted"
    sets: tuple[Literal["cepstral", "spectral", "gfcc"], ...] = Field(min_length=1, max_length=3)

    def compute(self, inputs: Floats, rate: int, device: str) -> Floats:
        from uaf.signal.handcrafted import describe  # librosa is slow to start

        return describe(inputs, rate, self.sets)
