"""The first five stages of EfficientNet-B0 (Tan and Le 2019) on a spectrogram.

It starts from ImageNet's weights, which helps where recordings are few. Predicting needs only the checkpoint.
"""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from uaf.nn.layers import ConvNorm, Masking, as_row
from uaf.nn.spec import EfficientNetSpec

_STEM = 32
# Each stage as blocks, outputs, kernel and stride.
_STAGES = ((1, 16, 3, 1), (2, 24, 3, 2), (2, 40, 5, 2), (3, 80, 3, 2), (3, 112, 5, 1))
_PIXEL_SCALE = 2  # levels from -1 to 1, to about the range of standardised pixels


class _Block(nn.Module):
    """Widen, filter each channel by itself, weigh the channels, and narrow again."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int, widens: bool) -> None:
        super().__init__()
        wide = 6 * inputs if widens else inputs
        self.widen = ConvNorm(inputs, wide, (1, 1)) if widens else None
        self.filter = ConvNorm(wide, wide, (kernel, kernel), (stride, stride), groups=wide)
        self.squeeze, self.excite = nn.Linear(wide, inputs // 4), nn.Linear(inputs // 4, wide)
        self.narrow = ConvNorm(wide, outputs, (1, 1))
        self.activate = nn.SiLU(inplace=True)

    def forward(self, maps: Tensor) -> Tensor:
        wide = self.activate(self.filter(self.activate(self.widen(maps)) if self.widen else maps))
        shares = self.excite(self.activate(self.squeeze(wide.mean(dim=(2, 3))))).sigmoid()
        narrow = self.narrow(wide * shares[..., None, None])
        return narrow + maps if narrow.shape == maps.shape else narrow

    def timm_parts(self) -> dict[str, nn.Module]:
        layers = [self.widen, self.filter, self.narrow] if self.widen else [self.filter, self.narrow]
        names = ["conv_pw", "conv_dw", "conv_pwl"] if self.widen else ["conv_dw", "conv_pw"]
        parts: dict[str, nn.Module] = {"se.conv_reduce": self.squeeze, "se.conv_expand": self.excite}
        for number, (name, layer) in enumerate(zip(names, layers, strict=True), 1):
            parts |= {name: layer.conv, f"bn{number}": layer.norm}
        return parts


class EfficientNet(nn.Module):
    def __init__(self, spec: EfficientNetSpec, channels: int, bands: int) -> None:
        super().__init__()
        self.masking = Masking(spec.masking)
        self.stem = ConvNorm(channels, _STEM, (3, 3), (2, 2))
        self.blocks = nn.Sequential()
        channels, bands = _STEM, math.ceil(bands / 2)
        for stage, (count, outputs, kernel, stride) in enumerate(_STAGES):
            for number in range(count):
                self.blocks.append(_Block(channels, outputs, kernel, 1 if number else stride, stage > 0))
                channels = outputs
            bands = math.ceil(bands / stride)
        self.join = nn.Sequential(nn.Dropout(0.1), ConvNorm(channels * bands, spec.width, (1, 1)), nn.ReLU())

    def forward(self, maps: Tensor) -> Tensor:
        pixels = (_PIXEL_SCALE * self.masking(maps)).contiguous(memory_format=torch.channels_last)
        maps = self.blocks(nn.functional.silu(self.stem(pixels), inplace=True))
        return self.join(as_row(maps))[:, :, 0].mT

    def timm_tensors(self) -> dict[str, Tensor]:
        """The pretrained part's own tensors, by the names that timm gives them."""
        parts = {"conv_stem": self.stem.conv, "bn1": self.stem.norm}
        places = [f"{stage}.{number}" for stage, (count, *_) in enumerate(_STAGES) for number in range(count)]
        for place, block in zip(places, self.blocks, strict=True):
            assert isinstance(block, _Block)
            parts |= {f"blocks.{place}.{name}": part for name, part in block.timm_parts().items()}
        return {
            f"{name}.{key}": each for name, part in parts.items() for key, each in part.state_dict().items()
        }

    def start_from(self, tensors: Mapping[str, Tensor]) -> None:
        """Take timm's weights. A spectrogram is a grey picture, so the three colours' filters add up."""
        channels = self.stem.conv.in_channels
        grey = tensors["conv_stem.weight"].sum(dim=1, keepdim=True).expand(-1, channels, -1, -1) / channels
        for name, own in self.timm_tensors().items():
            own.copy_((grey if name == "conv_stem.weight" else tensors[name]).reshape(own.shape))
