"""The Muon optimiser, with which these small networks learn several times faster than with AdamW alone.

`torch.optim.Muon` takes neither convolutions nor the biases and norms beside them.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_LEAST_SIDE = 24  # smaller matrices are a network's first and last layers, where AdamW does better
_NEWTON_SCHULZ = [(3.4445, -4.775, 2.0315)] * 5


class Muon(torch.optim.AdamW):
    """Each large matrix steps along its orthogonalised momentum, and the rest as in AdamW, at one rate."""

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None or min(len(weight), weight[0].numel()) < _LEAST_SIDE:
                    continue
                state = self.state[weight]
                if not state:  # AdamW expects a step in every state that it loads
                    state |= {"step": torch.zeros(()), "momentum": torch.zeros_like(weight)}
                state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
                update = _orthogonal(weight.grad.lerp(state["momentum"], _MOMENTUM).flatten(1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(update.reshape(weight.shape), alpha=-0.2 * group["lr"] * max(update.shape) ** 0.5)
                weight.grad = None
        super().step()
        return loss


def _orthogonal(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    matrix = matrix.bfloat16() if matrix.is_cpu and torch.cpu._is_avx512_bf16_supported() else matrix
    for first, second, third in _NEWTON_SCHULZ:
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=second, alpha=third), matrix, beta=first)
    return matrix
