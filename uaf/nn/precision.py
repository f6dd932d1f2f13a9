"""Logarithms, sigmas and recurrences stay in 32 bits under mixed precision."""

import torch


def full_precision(tensor: torch.Tensor) -> torch.autocast:
    return torch.autocast("cuda" if tensor.is_cuda else "cpu", enabled=False)
