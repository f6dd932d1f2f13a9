"""Kernel ridge regression of the labels, on top of as much of the base's answer as proves useful."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from uaf.adaptation.kernels import whitening

_RIDGE = 0.3
_INTERCEPT = 3.0  # as a feature, large enough to go nearly unpenalised
_BASE_WEIGHT, _BASE_WEIGHT_SPREAD = 0.5, 0.35  # what is expected before any call is seen
_USUAL_GAIN = 4.0  # from scores to logits, likewise
_SELF_SHARE = 0.55


class Fitted(NamedTuple):
    """The logits are `kernel @ coefficients + bias + base_weight * the base's probabilities`."""

    coefficients: Tensor
    bias: Tensor
    base_weight: Tensor


def fit_labels(kernel: Tensor, chosen: Tensor, truth: Tensor, base: Tensor, weights: Tensor) -> Fitted:
    """`kernel` has a row for each call and a column for each of those `chosen`. All labels weigh alike."""
    classes = base.shape[1]
    targets, base = functional.one_hot(truth, classes).double(), base.double()
    balanced = weights / (weights @ targets)[truth] * weights.sum() / classes
    back = whitening(kernel[chosen])
    features = functional.pad(kernel @ back, (0, 1), value=_INTERCEPT)
    weighted = features.T * balanced
    solver = torch.linalg.solve(weighted @ features + _RIDGE * torch.eye(len(weighted)), weighted)

    def unexplained(values: Tensor) -> Tensor:
        """The residuals of a fit to these values, as the kernel's dual coefficients."""
        return (values - features @ (solver @ values)) * balanced[:, None] / _RIDGE

    of_targets = unexplained(targets)
    variance = (targets * of_targets).sum() / (len(truth) * max(classes - 1, 1))
    prior = (variance + 0.01) / _BASE_WEIGHT_SPREAD**2
    share = ((base * of_targets).sum() + prior * _BASE_WEIGHT) / ((base * unexplained(base)).sum() + prior)
    share = share.clamp(0, 1)
    rest = targets - share * base
    solution = solver @ rest
    scores = features @ solution + share * base

    # A call scores higher on itself than a new one of its label will, the more so the rarer the label.
    own = unexplained(rest) * (1 - _usual_likeness(kernel, chosen, truth))[:, None]
    shift = 1 / classes - balanced @ (scores - _SELF_SHARE * own) / balanced.sum()
    leverage = (features * solver.T).sum(dim=1, keepdim=True)
    gain = _gain(targets - (targets - scores) / (1 - leverage).clamp_min(1e-3) + shift, truth, balanced)
    parts = back @ solution[:-1], solution[-1] * _INTERCEPT + shift, share
    return Fitted(*((gain * part).float() for part in parts))


def _usual_likeness(kernel: Tensor, chosen: Tensor, truth: Tensor) -> Tensor:
    """Of each call to the other exemplars of its label."""
    same = (truth[:, None] == truth[chosen]) & (torch.arange(len(truth))[:, None] != chosen)
    overall = kernel[same].mean() if same.any() else kernel.mean()
    return ((kernel * same).sum(dim=1) + overall / 2) / (same.sum(dim=1) + 0.5)


def _gain(left_out: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    """The factor that makes logits of the scores that each call gets when it is left out."""
    logs = torch.linspace(-1.5, 1.5, 31).double()
    gains = _USUAL_GAIN * logs.exp()
    losses = [
        functional.cross_entropy(gain * left_out, truth, reduction="none") @ weights.clamp_max(2)
        for gain in gains
    ]
    return gains[(torch.stack(losses) + 3 * logs.square()).argmin()]
