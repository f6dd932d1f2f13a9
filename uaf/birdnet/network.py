"""BirdNET 2.4's network in torch: two mel spectrograms, an EfficientNet and a linear classifier."""

from collections.abc import Iterable

import torch
from torch import Tensor

from uaf.birdnet.layers import Block, Conv, Spectrogram, Weights
from uaf.birdnet.tflite import Operator

RATE, WINDOW, WIDTH = 48_000, 144_000, 1024
_FRAMES, _HOPS = 511, (278, 280)  # of the low and the high spectrogram
_STAGES = ((3, False), (4, True), (5, True), (4, True))  # blocks, and whether they squeeze and excite
_BATCH = {"cpu": 10, "cuda": 64}  # on a CPU, the maps of more windows fall out of the cache


class BirdnetNetwork:
    """Raises a ValueError for the operators of any other network.

    Unless it must be `exact`, it runs in bfloat16 on a CPU that has it.
    """

    def __init__(self, operators: Iterable[Operator], device: str = "cpu", exact: bool = True) -> None:
        halved = not exact and device == "cpu" and has_bfloat16()
        self._dtype = torch.bfloat16 if halved else torch.float32
        self._batch = _BATCH.get(device[:4], _BATCH["cpu"])
        weights = Weights(operators, device, self._dtype)
        for name in ("ADD", "SUB", "MUL"):  # these scale a window to ±1
            weights.take(name)
        self._spectrograms = [Spectrogram(weights, hop) for hop in _HOPS]
        self._first_norm = weights.affine(torch.float32)
        self._stem, self._merge = Conv(weights, "relu", 2, (1, 3)), Conv(weights)
        self._blocks = [
            Block(weights, 1 if index else 2, excites) for count, excites in _STAGES for index in range(count)
        ]
        self._last_norm, self._last = weights.affine(self._dtype), Conv(weights, "relu")
        self.weight, self.bias = weights.take("FULLY_CONNECTED")  # the classifier, on the CPU
        if weights.left or self.weight.shape[1] != WIDTH:
            raise ValueError("another classifier follows")

    @torch.inference_mode()
    def embed(self, windows: Tensor) -> Tensor:
        """Rows of `WINDOW` samples at `RATE` to what the classifier reads."""
        return torch.cat([self._encode(self._spectra(batch)) for batch in windows.split(self._batch)])

    def _spectra(self, windows: Tensor) -> Tensor:
        low, high = windows.amin(dim=1, keepdim=True), windows.amax(dim=1, keepdim=True)
        padded = windows.new_zeros(len(windows), WINDOW + max(_HOPS))
        torch.sub(windows, low, out=padded[:, :WINDOW]).mul_(2 / (high - low + 1e-6)).sub_(1)
        bands = [spectrogram(padded, _FRAMES).mT for spectrogram in self._spectrograms]
        # The stem pads one more frame after the end than before the start.
        maps = windows.new_zeros(len(windows), bands[0].shape[1], _FRAMES + 1, len(bands), dtype=self._dtype)
        for channel, (mel, scale, shift) in enumerate(zip(bands, *self._first_norm, strict=True)):
            maps[:, :, :_FRAMES, channel] = mel.mul_(scale).add_(shift)
        return maps.permute(0, 3, 1, 2)

    def _encode(self, maps: Tensor) -> Tensor:
        even, odd = self._stem(maps).unflatten(3, (-1, 2)).unbind(4)  # pairs of frames are pooled both ways
        maps = self._merge(torch.cat([torch.maximum(even, odd), torch.lerp(even, odd, 0.5)], dim=1))
        for block in self._blocks:
            maps = block(maps)
        scale, shift = self._last_norm
        return self._last(torch.addcmul(shift, maps, scale).relu_()).float().mean(dim=(2, 3))


def has_bfloat16() -> bool:
    return torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()
