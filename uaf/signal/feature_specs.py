"""What a stream listens to or looks at. A config names one of these for each stream."""

from typing import ClassVar, Literal

from pydantic import Field

from uaf.signal import Floats
from uaf.signal.inputs import Modality
from uaf.spec import Spec


class Features(Spec):
    modality: ClassVar[Modality] = "audio"

    @property
    def costly(self) -> bool:
        """Whether what `compute` gives is worth caching."""
        return False

    def compute(self, inputs: Floats, rate: int, device: str) -> Floats:
        """The fixed step before the network: a batch of inputs (see inputs.py) to what the network takes."""
        return inputs


class WaveformSpec(Features):
    kind: Literal["waveform"] = "waveform"


class MelSpec(Features):
    """The kinds are described in features.py."""

    kind: Literal["mel", "mel-and-floor", "paper-mel", "mfcc"] = "mel"
    window_ms: float = Field(default=32, ge=1, le=200)
    hop_ms: float = Field(default=12.5, ge=1, le=200)
    bands: int = Field(default=64, ge=8, le=256)
    low_hz: float = Field(default=0, ge=0)
    range_db: float = Field(default=70, ge=10, le=200)
    cepstra: int = Field(default=20, ge=1, le=128)


class VectorSpec(Features):
    """One fixed vector for each input, from `compute`. Each kind is a direct subclass, in uaf/frontends."""

    size: int = Field(default=0, ge=0, le=131_072)  # measured when training starts
    kind: str

    @property
    def costly(self) -> bool:
        return True
