"""The training objective: the paper's as printed, or corrected so that sigma grows with difficulty."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from uaf.nn.fusion import EPSILON, Fused, StreamOutput
from uaf.spec import Spec


class LossSpec(Spec):
    sigma: Literal["paper", "scale"] = "scale"
    classification: float = Field(default=1, ge=0)
    difficulty: dict[str, float] = {}  # paper: the weight of Eq. 11 by stream, 0.001 if not named
    joint_difficulty: float = Field(default=1e-3, ge=0)  # paper: the weight of Eq. 13
    temperature: float = Field(default=1, gt=0)  # paper: tau in Eq. 10
    regulariser: float = Field(default=1e-4, ge=0)
    scale: float = Field(default=0.3, ge=0)  # corrected: the weight of the loss on sigma
    noise_penalty: float = Field(default=4, ge=0)  # corrected: the difficulty of an input that is all noise
    smoothing: float = Field(default=0, ge=0, lt=1)
    output_l2: float = Field(default=0, ge=0)


class StreamTarget(NamedTuple):
    """What one stream should learn from each row of a batch."""

    target: Tensor  # class probabilities
    present: Tensor
    noise: Tensor  # the share of the input's power that is injected noise; 1 when zeroed


def symmetric_kl(difficulty: Tensor, confidence: Tensor, temperature: float) -> Tensor:
    """Eqs. 10 and 11, over the batch."""
    log_d, log_s = (difficulty / temperature).log_softmax(0), (confidence / temperature).log_softmax(0)
    return ((log_d.exp() - log_s.exp()) * (log_d - log_s)).sum()


def variance_regulariser(output: StreamOutput) -> Tensor:
    """Eq. 14 for one stream and each row."""
    return -0.5 * (1 + 2 * output.sigma.log() - output.mu.square() - output.sigma.square()).sum(dim=-1)


def objective(
    spec: LossSpec,
    fused: Fused | None,
    target: Tensor,
    outputs: Mapping[str, StreamOutput],
    targets: Mapping[str, StreamTarget],
) -> Tensor:
    """Eq. 15. Late fusion passes no `fused`, for its streams learn apart."""

    def entropy(logits: Tensor, truth: Tensor) -> Tensor:
        return functional.cross_entropy(logits, truth, reduction="none", label_smoothing=spec.smoothing)

    own = {name: entropy(b.logits, targets[name].target) for name, b in outputs.items() if b.logits.numel()}
    heads = [_mean(losses, targets[name].present * (targets[name].noise < 1)) for name, losses in own.items()]
    if fused is not None:
        heads.append(entropy(fused.logits, target).mean())
    loss = spec.classification * torch.stack(heads).mean()  # Eq. 8
    gaussians = {name: output for name, output in outputs.items() if output.sigma.numel()}
    for name, output in gaussians.items():
        loss = loss + spec.regulariser * _mean(variance_regulariser(output), targets[name].present)
        if spec.sigma == "scale":
            loss = loss + spec.scale * _scale_loss(output, targets[name], spec.noise_penalty)
    if gaussians and spec.sigma == "paper":
        loss = loss + _difficulty_confidence(spec, own, gaussians)
    return loss


def _difficulty_confidence(
    spec: LossSpec, own: dict[str, Tensor], outputs: dict[str, StreamOutput]
) -> Tensor:
    """Eqs. 9 to 13. A softmax ignores order, so joining the streams equals interleaving them."""
    confidence = {name: 1 / (output.sigma.norm(dim=-1) + EPSILON) for name, output in outputs.items()}
    joint = symmetric_kl(torch.cat([*own.values()]), torch.cat([*confidence.values()]), spec.temperature)
    return spec.joint_difficulty * joint + sum(
        spec.difficulty.get(name, 1e-3) * symmetric_kl(own[name], confidence[name], spec.temperature)
        for name in outputs
    )


def _scale_loss(output: StreamOutput, own_target: StreamTarget, noise_penalty: float) -> Tensor:
    """`d / sigma + log sigma`, which is least where sigma equals the difficulty d."""
    missed = 1 - (output.logits.detach().softmax(dim=-1) * own_target.target).sum(dim=-1)
    difficulty = (0.05 + missed + noise_penalty * own_target.noise)[:, None]
    return _mean((difficulty / output.sigma + output.sigma.log()).mean(dim=-1), own_target.present)


def _mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp_min(1)
