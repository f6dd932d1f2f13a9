"""DINOv2 for prediction only, from the files that transformers reads.

It is written out because it is measurably faster: importing transformers takes seconds, and where the CPU has
bfloat16 the matrix products run in it. Sums and norms stay in 32 bits.
"""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from uaf.frontends.pretrained import pixel_statistics

Step = Callable[[Tensor], Tensor]
_USUAL_TOKENS = 257


class _Layer(NamedTuple):
    first_norm: Step
    heads: Step
    mix: Step
    first_scale: Tensor
    second_norm: Step
    widen: Step
    narrow: Step
    second_scale: Tensor


def _linear(weight: Tensor, bias: Tensor) -> Step:
    """On x86, oneDNN with weights that are packed once takes under half the time of the default."""
    if not (weight.is_cpu and torch.cpu._is_avx2_supported() and torch.backends.mkldnn.is_available()):
        return lambda tokens: functional.linear(tokens.to(bias.dtype), weight, bias)
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_TOKENS)
    return lambda tokens: torch.ops.mkldnn._linear_pointwise(
        tokens.to(bias.dtype), packed, bias, "none", [], ""
    )


class Dinov2:
    """It is called as a `PhotoEncoder` is."""

    def __init__(self, folder: Path, device: str, dtype: torch.dtype) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        if (config["model_type"], config["hidden_act"], config["use_swiglu_ffn"]) != (
            "dinov2",
            "gelu",
            False,
        ):
            raise ValueError("not a plain DINOv2")
        self._mean, self._deviation = (each.to(device) for each in pixel_statistics(folder))
        self._heads, self._patch = config["num_attention_heads"], config["patch_size"]
        epsilon = config["layer_norm_eps"]
        stored = {
            name: each.float().to(device) for name, each in load_file(folder / "model.safetensors").items()
        }

        def pair(name: str) -> tuple[Tensor, Tensor]:
            return stored[f"{name}.weight"], stored[f"{name}.bias"]

        def linear(*names: str) -> Step:
            weights, biases = zip(*map(pair, names), strict=True)
            return _linear(torch.cat(weights).to(dtype), torch.cat(biases).to(dtype))

        def norm(name: str) -> Step:
            weight, bias = pair(name)
            return lambda tokens: functional.layer_norm(tokens, weight.shape, weight, bias, epsilon)

        self._token, self._positions = (
            stored["embeddings.cls_token"],
            stored["embeddings.position_embeddings"],
        )
        self._projection, self._last_norm = pair("embeddings.patch_embeddings.projection"), norm("layernorm")
        self._resized: dict[tuple[int, int], Tensor] = {}
        self._layers = [
            _Layer(
                norm(f"{at}.norm1"),
                linear(*(f"{at}.attention.attention.{each}" for each in ("query", "key", "value"))),
                linear(f"{at}.attention.output.dense"),
                stored[f"{at}.layer_scale1.lambda1"],
                norm(f"{at}.norm2"),
                linear(f"{at}.mlp.fc1"),
                linear(f"{at}.mlp.fc2"),
                stored[f"{at}.layer_scale2.lambda1"],
            )
            for at in (f"encoder.layer.{index}" for index in range(config["num_hidden_layers"]))
        ]

    @classmethod
    def open(cls, folder: Path, device: str) -> "Dinov2 | None":
        """None if the folder holds anything else."""
        halved = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
        try:
            return cls(folder, device, torch.bfloat16 if halved else torch.float32)
        except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError):
            return None

    def __call__(self, pixels: Tensor) -> Tensor:
        return self._tokens(pixels, patches=False)[:, 0]

    def with_patches(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        tokens = self._tokens(pixels, patches=True)
        return tokens[:, 0], tokens[:, 1:].unflatten(1, (pixels.shape[2] // self._patch, -1))

    def _tokens(self, pixels: Tensor, patches: bool) -> Tensor:
        grid = functional.conv2d(
            (pixels - self._mean) / self._deviation, *self._projection, stride=self._patch
        )
        rows, columns = grid.shape[2:]
        tokens = torch.cat([self._token.expand(len(grid), -1, -1), grid.flatten(2).mT], dim=1)
        tokens = tokens + self._positions_for(rows, columns)
        for layer in self._layers:
            heads = layer.heads(layer.first_norm(tokens)).unflatten(2, (3, self._heads, -1))
            query, key, value = heads.permute(2, 0, 3, 1, 4)
            if layer is self._layers[-1] and not patches:
                tokens, query = tokens[:, :1], query[:, :, :1]
            attention = (query * query.shape[-1] ** -0.5 @ key.mT).softmax(dim=-1)
            mixed = layer.mix((attention @ value).transpose(1, 2).flatten(2))
            tokens = tokens.addcmul(mixed, layer.first_scale)
            wide = functional.gelu(layer.widen(layer.second_norm(tokens)))
            tokens = tokens.addcmul(layer.narrow(wide), layer.second_scale)
        return self._last_norm(tokens)

    def _positions_for(self, rows: int, columns: int) -> Tensor:
        if (found := self._resized.get((rows, columns))) is None:
            side = math.isqrt(self._positions.shape[1] - 1)
            grid = self._positions[:, 1:].unflatten(1, (side, side)).permute(0, 3, 1, 2)
            grid = functional.interpolate(grid, (rows, columns), mode="bicubic")
            found = torch.cat([self._positions[:, :1], grid.flatten(2).mT], dim=1)
            self._resized[rows, columns] = found
        return found
