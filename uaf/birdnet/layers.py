"""The layers of BirdNET's network, each built from the next weights in its file."""

from collections import deque
from collections.abc import Iterable
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

from uaf.birdnet.tflite import Operator

Activation = Literal["none", "relu", "swish", "sigmoid"]
_IN_PLACE = {
    "none": lambda maps: maps,
    "relu": torch.relu_,
    "swish": lambda maps: functional.silu(maps, inplace=True),
    "sigmoid": torch.sigmoid_,
}


class Weights:
    """Hands out a file's weights in order. Those of any other network raise a ValueError."""

    def __init__(self, operators: Iterable[Operator], device: str, dtype: torch.dtype) -> None:
        self.left, self.device, self.dtype = deque(operators), device, dtype

    def take(self, name: str) -> list[Tensor]:
        if not self.left or self.left[0].name != name:
            raise ValueError(f"{name} was expected")
        return self.left.popleft().constants

    def affine(self, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """A scale and a shift for each channel."""
        scale, shift = (
            self.take(name)[0].reshape(-1, 1, 1).to(self.device, dtype) for name in ("MUL", "ADD")
        )
        return scale, shift


class Conv:
    """A convolution and its activation. In bfloat16, oneDNN does both in one pass, on weights packed once."""

    def __init__(
        self,
        weights: Weights,
        activation: Activation = "none",
        stride: int = 1,
        padding: tuple[int, int] = (0, 0),
        depthwise: bool = False,
    ) -> None:
        weight, bias = weights.take("DEPTHWISE_CONV_2D" if depthwise else "CONV_2D")
        weight = weight.permute((3, 0, 1, 2) if depthwise else (0, 3, 1, 2))
        self._weight = weight.to(weights.device, weights.dtype, memory_format=torch.channels_last)
        self._bias, self._activation = bias.to(weights.device, weights.dtype), activation
        self._stride, self._padding, self._groups = [stride] * 2, list(padding), len(bias) if depthwise else 1
        self._packed: Tensor | None = None

    def __call__(self, maps: Tensor) -> Tensor:
        if maps.dtype != torch.bfloat16:
            maps = functional.conv2d(
                maps, self._weight, self._bias, self._stride, self._padding, 1, self._groups
            )
            return _IN_PLACE[self._activation](maps)
        geometry = self._padding, self._stride, [1, 1], self._groups
        if self._packed is None:
            self._packed = torch.ops.mkldnn._reorder_convolution_weight(self._weight, *geometry, maps.shape)
        return torch.ops.mkldnn._convolution_pointwise(
            maps, self._packed, self._bias, *geometry, self._activation, [], ""
        )


class Block:
    """An inverted residual block, which may squeeze and excite."""

    def __init__(self, weights: Weights, stride: int, excites: bool) -> None:
        self._expand = Conv(weights, "swish")
        self._filter = Conv(weights, "swish", stride, (1, 1), depthwise=True)
        self._gate = (Conv(weights, "swish"), Conv(weights, "sigmoid")) if excites else None
        self._project, self._skips = Conv(weights), stride == 1

    def __call__(self, maps: Tensor) -> Tensor:
        wide = self._filter(self._expand(maps))
        if self._gate:
            squeeze, excite = self._gate
            wide *= excite(squeeze(wide.mean(dim=(2, 3), keepdim=True)))
        return self._project(wide).add_(maps) if self._skips else self._project(wide)


class Spectrogram:
    """BirdNET keeps only the real part of each spectrum, so taper, transform and mel bands are one matrix."""

    def __init__(self, weights: Weights, hop: int) -> None:
        (taper,), (bands,), (power,) = map(weights.take, ("MUL", "FULLY_CONNECTED", "POW"))
        filters = (torch.fft.fft(bands.flip(0).double(), len(taper)).real * taper).float()
        self._filters = functional.pad(filters, (0, -len(taper) % hop)).to(weights.device)
        self._hop, self._power = hop, 2 * float(power)

    def __call__(self, padded: Tensor, frames: int) -> Tensor:
        """(batch, frames, bands)."""
        size = self._filters.shape[1]
        samples = padded[:, : (frames - 1) * self._hop + size]
        if padded.is_cpu:  # with each hop's samples as the channels of one step, no frame is copied
            steps, filters = (
                each.reshape(len(each), 1, -1, self._hop).permute(0, 3, 1, 2)
                for each in (samples, self._filters)
            )
            mel = functional.conv2d(steps, filters)[:, :, 0].mT
        else:  # CUDA's convolutions round to 10 bits, which would drown faint bands
            mel = samples.unfold(1, size, self._hop) @ self._filters.T
        return mel.abs_().log_().mul_(self._power).exp_()
