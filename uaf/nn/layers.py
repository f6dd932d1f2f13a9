"""What the encoders are built from. Maps are (batch, channels, bands, frames)."""

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

Pair = tuple[int, int]


class ConvNorm(nn.Module):
    """A convolution and its batch norm, which `fold` merges for prediction."""

    def __init__(
        self, inputs: int, outputs: int, kernel: Pair, stride: Pair = (1, 1), groups: int = 1
    ) -> None:
        super().__init__()
        padding = (kernel[0] // 2, kernel[1] // 2)
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, groups=groups, bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(outputs)

    def forward(self, maps: Tensor) -> Tensor:
        return self.norm(self.conv(maps))

    def fold(self) -> None:
        if isinstance(self.norm, nn.BatchNorm2d):
            self.conv, self.norm = fuse_conv_bn_eval(self.conv, self.norm), nn.Identity()


class Masking(nn.Module):
    """In training, blanks one stripe of bands and one of frames, each up to `share` of the whole."""

    def __init__(self, share: float) -> None:
        super().__init__()
        self.share = share

    def forward(self, maps: Tensor) -> Tensor:
        if not self.training or not self.share:
            return maps
        blank = self._stripes(maps, 2)[:, None, :, None] | self._stripes(maps, 3)[:, None, None]
        return torch.where(blank, maps.mean(dim=(2, 3), keepdim=True), maps)

    def _stripes(self, maps: Tensor, axis: int) -> Tensor:
        centres, widths = torch.rand(2, len(maps), 1, device=maps.device)
        places = torch.linspace(0, 1, maps.shape[axis], device=maps.device)
        return (places - centres).abs() < widths * self.share / 2


def as_row(maps: Tensor) -> Tensor:
    """A map of height one, with every band's channels side by side: a call means its pitch."""
    return maps.permute(0, 3, 2, 1).flatten(2)[:, None].permute(0, 3, 1, 2)
