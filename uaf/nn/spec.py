"""The description of a network: named streams, a fusion rule and a classifier."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from uaf.frontends.kinds import FeatureSpec
from uaf.signal.feature_specs import VectorSpec, WaveformSpec
from uaf.signal.inputs import INPUTS, Modality
from uaf.spec import Spec

Width = Annotated[int, Field(ge=1, le=2048)]
Stride = Annotated[int, Field(ge=1, le=8)]
Masked = Annotated[float, Field(ge=0, le=0.5)]  # in training, blank up to this share of bands and frames
StreamName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,31}$")]


class ResNetSpec(Spec):
    """ResNet-18, one-dimensional on a waveform. `steps` is the length that its output is stretched to."""

    kind: Literal["resnet18"] = "resnet18"
    steps: int | None = Field(default=None, ge=1, le=2048)


class _Temporal(Spec):
    width: Width = 128
    depth: int = Field(default=2, ge=0, le=8)
    summary: int = Field(default=0, ge=0, le=2048)  # the width of a layer on each band's statistics
    summary_dropout: float = Field(default=0.3, ge=0, le=0.9)


class ConvSpec(_Temporal):
    """Any strided 3x3 layers, as (channels, band stride, frame stride), then residual layers over time."""

    kind: Literal["conv"] = "conv"
    layers: tuple[tuple[Width, Stride, Stride], ...] = Field(max_length=8)
    masking: Masked = 0


class EfficientNetSpec(Spec):
    """`start_from` is a folder or Hub repo with timm's EfficientNet-B0. Only training reads it."""

    kind: Literal["efficientnet"] = "efficientnet"
    start_from: str = ""
    width: Width = 192
    masking: Masked = 0


class FilterbankSpec(_Temporal):
    """Learned band-pass filters on the waveform, their log energy, then residual layers over time."""

    kind: Literal["filterbank"] = "filterbank"
    filters: int = Field(default=48, ge=1, le=256)
    taps_ms: int = Field(default=8, ge=1, le=64)
    frame_ms: int = Field(default=12, ge=1, le=100)
    tones: int = Field(default=0, ge=0, le=2048)  # the summary also gets this many bins of the whole spectrum


class DenseSpec(Spec):
    """Standardised features through dense layers, if any. `select` keeps the most telling features."""

    kind: Literal["dense"] = "dense"
    hidden: tuple[Width, ...] = Field(default=(), max_length=8)
    select: int | None = Field(default=None, ge=1, le=16_384)


EncoderSpec = Annotated[
    ResNetSpec | ConvSpec | EfficientNetSpec | FilterbankSpec | DenseSpec, Field(discriminator="kind")
]


class PoolingSpec(Spec):
    kind: Literal["mean", "mean-max", "attention", "gru", "lstm", "transformer"] = "mean"
    width: int | None = Field(default=None, ge=4, le=2048, multiple_of=4)
    depth: int = Field(default=1, ge=1, le=6)


class StreamSpec(Spec):
    features: FeatureSpec
    encoder: EncoderSpec = DenseSpec()
    pooling: PoolingSpec = PoolingSpec()

    @model_validator(mode="after")
    def _encoder_fits(self) -> Self:
        if isinstance(self.features, VectorSpec):
            allowed = {"dense"}
        elif isinstance(self.features, WaveformSpec):
            allowed = {"filterbank", "resnet18"}
        else:
            allowed = {"conv", "efficientnet", "resnet18", "dense"}
        if self.encoder.kind not in allowed:
            raise ValueError(f"{self.features.kind} features need a {' or '.join(sorted(allowed))} encoder")
        return self


class NetworkSpec(Spec):
    streams: dict[StreamName, StreamSpec] = Field(min_length=1, max_length=6)
    fusion: Literal["uncertainty", "concat", "late", "decision"] = "uncertainty"
    latent: Width = 64
    dropout: float = Field(default=0.2, ge=0, le=0.9)
    doubt: bool = False  # a stream's own doubt between classes adds to its sigma
    duration: bool = False  # sound streams are told how long the whole call is
    familiarity: StreamName | None = None  # the sound stream that judges likeness to the training data

    @model_validator(mode="after")
    def _names_are_usable(self) -> Self:
        if "audio" in self.streams:
            raise ValueError("'audio' means every sound stream, so no stream can have that name")
        if any(len(names) > 1 for kind, names in self.inputs.items() if kind != "audio"):
            raise ValueError("a model takes at most one photo stream and one location stream")
        if not self.main_inputs:
            raise ValueError("a model needs a sound or photo stream")
        if self.scores_species and len(self.sound_streams) > 1:
            raise ValueError("decision fusion takes one sound stream")
        if self.familiarity not in (None, *self.sound_streams):
            raise ValueError("familiarity must name a sound stream")
        return self

    def _taking(self, modality: Modality) -> list[str]:
        """The streams that take this kind of input."""
        return [name for name, stream in self.streams.items() if stream.features.modality == modality]

    @property
    def scores_species(self) -> bool:
        """Whether each label is scored on its own, so that several can be present, or none."""
        return self.fusion == "decision"

    @property
    def inputs(self) -> dict[Modality, list[str]]:
        """Each kind of input that the network takes, with its streams."""
        return {kind: names for kind in INPUTS if (names := self._taking(kind))}

    @property
    def main_inputs(self) -> dict[Modality, list[str]]:
        """Those that it can answer alone."""
        return {kind: names for kind, names in self.inputs.items() if INPUTS[kind].alone}

    @property
    def sound_streams(self) -> list[str]:
        return self._taking("audio")

    @property
    def photo_stream(self) -> str | None:
        return next(iter(self._taking("photo")), None)

    @property
    def location_stream(self) -> str | None:
        return next(iter(self._taking("location")), None)

    @property
    def familiarity_stream(self) -> str:
        """A stored model that names none had its threshold fitted to its last sound stream."""
        return self.familiarity or self.sound_streams[-1]
