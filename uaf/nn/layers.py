"""What the encoders are built from. Maps are (batch, channels, bands, frames)."""

import math
from collections.abc import Iterable
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

Pair = tuple[int, int]
Module = TypeVar("Module", bound=nn.Module)


class ConvNorm(nn.Module):
    """A convolution and its batch norm, which `fold` merges for prediction."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: Pair,
        stride: Pair = (1, 1),
        groups: int = 1,
        dilation: int = 1,
    ) -> None:
        super().__init__()
        padding = (kernel[0] // 2, kernel[1] // 2 * dilation)
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, (1, dilation), groups, bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(outputs)

    def forward(self, maps: Tensor) -> Tensor:
        return self.norm(self.conv(maps))

    def transposed(self, maps: Tensor) -> Tensor:
        """The same, on maps whose frames come before their bands."""
        conv, weight = self.conv, self.conv.weight.mT.contiguous(memory_format=torch.channels_last)
        steps = conv.stride[::-1], tuple(map(int, conv.padding[::-1])), conv.dilation[::-1]
        return self.norm(functional.conv2d(maps, weight, conv.bias, *steps, conv.groups))

    def fold(self) -> None:
        if isinstance(self.norm, nn.BatchNorm2d):
            self.conv, self.norm = fuse_conv_bn_eval(self.conv, self.norm), nn.Identity()


def folded(network: Module) -> Module:
    """The network, ready for prediction only, with batch norm merged into the convolutions."""
    network.eval().requires_grad_(False)
    for module in list(network.modules()):
        if isinstance(module, ConvNorm):
            module.fold()
    return network


def strided_layers(
    layers: Iterable[tuple[int, int, int]], channels: int, bands: int
) -> tuple[nn.Sequential, int]:
    """3x3 layers, as (channels, band stride, frame stride), and the size of each frame of their output."""
    built = nn.Sequential()
    for outputs, band_stride, frame_stride in layers:
        built.extend(
            [ConvNorm(channels, outputs, (3, 3), (band_stride, frame_stride)), nn.ReLU(inplace=True)]
        )
        channels, bands = outputs, math.ceil(bands / band_stride)
    return built, channels * bands


class Masking(nn.Module):
    """In training, blanks one stripe of bands and one of frames, each up to `share` of the whole."""

    def __init__(self, share: float) -> None:
        super().__init__()
        self.share = share

    def forward(self, maps: Tensor) -> Tensor:
        if not self.training or not self.share:
            return maps
        from torchaudio.functional import mask_along_axis_iid  # only training needs torchaudio

        mean = maps.mean(dim=(2, 3), keepdim=True)
        maps = maps - mean
        for axis in (2, 3):
            maps = mask_along_axis_iid(maps, round(self.share * maps.shape[axis]), 0.0, axis)
        return maps + mean


def as_row(maps: Tensor) -> Tensor:
    """A map of height one, with every band's channels side by side: a call means its pitch."""
    return maps.permute(0, 3, 2, 1).flatten(2)[:, None].permute(0, 3, 1, 2)
