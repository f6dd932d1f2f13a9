"""What a stream listens to or looks at. A config names one of these for each stream."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from uaf.spec import Spec

Modality = Literal["audio", "photo", "location"]


class _Features(Spec):
    modality: ClassVar[Modality] = "audio"


class WaveformSpec(_Features):
    kind: Literal["waveform"] = "waveform"


class MelSpec(_Features):
    """`mel` is log-mel, `paper-mel` the paper's 128x128 stack, `mfcc` cepstra after spectral subtraction."""

    kind: Literal["mel", "paper-mel", "mfcc"] = "mel"
    window_ms: float = Field(default=32, ge=1, le=200)
    hop_ms: float = Field(default=12.5, ge=1, le=200)
    bands: int = Field(default=64, ge=8, le=256)
    low_hz: float = Field(default=0, ge=0)
    range_db: float = Field(default=70, ge=10, le=200)
    cepstra: int = Field(default=20, ge=1, le=128)


class _Vector(_Features):
    """One fixed vector for each input, which training can cache."""

    size: int = Field(default=0, ge=0, le=131_072)  # measured when training starts


class HandcraftedSpec(_Vector):
    kind: Literal["handcrafted"] = "handcrafted"
    sets: tuple[Literal["cepstral", "spectral", "gfcc"], ...] = Field(min_length=1, max_length=3)


class PretrainedAudioSpec(_Vector):
    kind: Literal["pretrained-audio"] = "pretrained-audio"
    model: str


class BirdnetSpec(_Vector):
    kind: Literal["birdnet"] = "birdnet"
    file: str = ""  # the user's own .tflite; a checkpoint keeps only its hash
    sha256: str = ""


class PhotoSpec(_Vector):
    modality: ClassVar[Modality] = "photo"
    kind: Literal["photo"] = "photo"
    model: str
    frozen: bool = True


class LocationSpec(_Vector):
    modality: ClassVar[Modality] = "location"
    kind: Literal["location"] = "location"


VectorSpec = HandcraftedSpec | PretrainedAudioSpec | BirdnetSpec | PhotoSpec | LocationSpec
FeatureSpec = Annotated[WaveformSpec | MelSpec | VectorSpec, Field(discriminator="kind")]
