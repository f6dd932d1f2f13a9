"""One input to one embedding: features, encoder, pooling."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from uaf.frontends.kinds import FeatureSpec
from uaf.nn.efficientnet import EfficientNet
from uaf.nn.encoders import Conv, Dense, Filterbank, ResNet18
from uaf.nn.pooling import MeanMax, build_pooling
from uaf.nn.precision import full_precision
from uaf.nn.spec import ConvSpec, DenseSpec, EfficientNetSpec, FilterbankSpec, ResNetSpec, StreamSpec
from uaf.nn.summary import Summarised
from uaf.signal.calls import SoundSpec
from uaf.signal.feature_specs import MelSpec, VectorSpec, WaveformSpec
from uaf.signal.features import MEL_KINDS, Waveform

KnownMaps = dict[FeatureSpec, Tensor]  # of one input, so that equal features are computed once


class Stream(nn.Module):
    """`backbone` is a pretrained encoder that is fine-tuned; a frozen one stays outside the network."""

    prototypes: Tensor  # the mean training signature of each class
    locator: Tensor  # in a photo encoder's patches, the direction from background to subject

    def __init__(self, spec: StreamSpec, sound: SoundSpec, classes: int, backbone: nn.Module | None) -> None:
        super().__init__()
        self.features: nn.Module
        self._feature_spec = spec.features
        self.is_vector = isinstance(spec.features, VectorSpec)
        match spec.features:
            case WaveformSpec():
                self.features = Waveform()
            case MelSpec(kind=kind):
                self.features = MEL_KINDS[kind](spec.features, sound.sample_rate)
            case _:
                self.features = backbone or nn.Identity()
        if isinstance(spec.features, VectorSpec):
            probe = torch.zeros(1, 1, spec.features.size, 1)
        else:
            probe = self.features(torch.zeros(1, sound.chunk_samples))
        self.encoder = _build_encoder(spec, probe, sound.sample_rate)
        with torch.no_grad():
            _, steps, size = self.encoder.eval()(probe).shape
        self.encoder.train()
        self.pooling, self.width = build_pooling(spec.pooling, steps, size)
        signature = probe.shape[2] if self.is_vector else self.width
        self.register_buffer("prototypes", torch.zeros(classes, signature))
        self.register_buffer("locator", torch.zeros(signature if spec.features.modality == "photo" else 0))

    def maps(self, inputs: Tensor) -> Tensor:
        if self.is_vector:
            return self.features(inputs)[:, None, :, None]
        with full_precision(inputs):
            return self.features(inputs)

    def forward(self, inputs: Tensor, known: KnownMaps | None = None) -> tuple[Tensor, Tensor]:
        """The embedding, and the signature by which an input is compared with the training data."""
        known = {} if known is None else known
        if (maps := known.get(self._feature_spec)) is None:
            maps = known[self._feature_spec] = self.maps(inputs)
        apart = isinstance(self.encoder, Summarised) and isinstance(self.pooling, MeanMax)
        parts = cast(Summarised, self.encoder).parts(maps) if apart else (self.encoder(maps),)
        embedding = self.pooling(*parts).float()
        return embedding, maps.flatten(1).float() if self.is_vector else embedding

    def familiarity(self, signature: Tensor) -> Tensor:
        """The cosine to the nearest class's mean."""
        return (functional.normalize(signature) @ self.prototypes.T).amax(dim=1)


def _build_encoder(spec: StreamSpec, probe: Tensor, rate: int) -> nn.Module:
    _, channels, bands, _ = probe.shape
    match spec.encoder:
        case ResNetSpec():
            return ResNet18(spec.encoder, channels, flat=bands == 1)
        case ConvSpec():
            return Conv(spec.encoder, channels, bands)
        case EfficientNetSpec():
            return EfficientNet(spec.encoder, channels, bands)
        case FilterbankSpec():
            return Filterbank(spec.encoder, rate)
        case DenseSpec():
            return Dense(spec.encoder, channels * bands)
