"""The fusion rules. Each has a head for every stream, and joins the outputs of the streams present."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from uaf.nn.spec import NetworkSpec

EPSILON = 1e-6
# After the labels' own, a decision head has outputs for another species, for any call, and for other sounds.
EXTRA_OUTPUTS = ANOTHER, ANY_CALL, OTHER_SOUND = range(-3, 0)


class StreamOutput(NamedTuple):
    """What one stream makes of each input. Only uncertainty fusion has a sigma; elsewhere it is empty."""

    mu: Tensor
    sigma: Tensor
    logits: Tensor


class Fused(NamedTuple):
    logits: Tensor
    weights: Tensor  # (batch, streams), summing to 1
    uncertainty: Tensor


def fuse_gaussians(mu: Tensor, sigma: Tensor, present: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Weights, mean and sigma from (batch, streams, latent) tensors. With two streams: Eqs. 4 to 6."""
    precision = present[..., None] / sigma
    weights = precision / precision.sum(dim=1, keepdim=True)
    return weights, (weights * mu).sum(dim=1), (weights * sigma).sum(dim=1)


def gini_impurity(logits: Tensor) -> Tensor:
    """The chance that two draws from each row's probabilities differ."""
    return 1 - logits.detach().softmax(dim=-1).square().sum(dim=-1)


class Fusion(nn.Module):
    """`sizes` holds the width of each stream's mu and sigma, from which an absent stream's output is made."""

    sizes: list[tuple[int, int]]

    def head(self, stream: int, embedding: Tensor) -> StreamOutput:
        raise NotImplementedError


class _GaussianHead(nn.Module):
    def __init__(self, width: int, spec: NetworkSpec, classes: int) -> None:
        super().__init__()
        self.mu = nn.Linear(width, spec.latent, bias=False)
        self.sigma = nn.Linear(width, spec.latent, bias=spec.doubt)
        self.classifier = nn.Linear(spec.latent, classes, bias=False)
        self.dropout = nn.Dropout(spec.dropout if spec.doubt else 0)
        self.doubt = spec.doubt

    def forward(self, embedding: Tensor) -> StreamOutput:
        mu = self.mu(self.dropout(embedding))
        logits = self.classifier(mu)
        sigma = functional.softplus(self.sigma(embedding)) + EPSILON  # Eq. 3
        if self.doubt:
            sigma = sigma + gini_impurity(logits)[:, None]
        return StreamOutput(mu, sigma, logits)


class UncertaintyFusion(Fusion):
    def __init__(self, widths: list[int], spec: NetworkSpec, classes: int) -> None:
        super().__init__()
        self.sizes, self.doubt = [(spec.latent, spec.latent)] * len(widths), spec.doubt
        self.heads = nn.ModuleList(_GaussianHead(width, spec, classes) for width in widths)
        self.classifier = nn.Sequential(nn.Dropout(spec.dropout), nn.Linear(spec.latent, classes, bias=False))

    def head(self, stream: int, embedding: Tensor) -> StreamOutput:
        return self.heads[stream](embedding)

    def forward(self, outputs: list[StreamOutput], present: Tensor) -> Fused:
        mus, sigmas, _ = (torch.stack(each, dim=1) for each in zip(*outputs, strict=True))
        weights, latent, sigma = fuse_gaussians(mus, sigmas, present)
        if self.training:
            latent = latent + sigma * torch.randn_like(sigma)  # Eq. 7
        logits, uncertainty = self.classifier(latent), sigma.mean(dim=-1)
        if self.doubt:  # two streams can each be sure, of different things
            uncertainty = uncertainty + gini_impurity(logits)
        return Fused(logits, weights.mean(dim=-1), uncertainty)


class ConcatFusion(Fusion):
    """One classifier on the joined embeddings. A missing stream is zeros; those present weigh alike."""

    def __init__(self, widths: list[int], spec: NetworkSpec, classes: int) -> None:
        super().__init__()
        self.sizes = [(width, 0) for width in widths]
        self.classifier = nn.Sequential(nn.Dropout(spec.dropout), nn.Linear(sum(widths), classes))

    def head(self, stream: int, embedding: Tensor) -> StreamOutput:
        return StreamOutput(embedding, embedding[:, :0], embedding[:, :0])

    def forward(self, outputs: list[StreamOutput], present: Tensor) -> Fused:
        joined = torch.cat([output.mu * present[:, index, None] for index, output in enumerate(outputs)], 1)
        return _without_sigma(self.classifier(joined), present)


class LateFusion(Fusion):
    """A weighted mean of each stream's own probabilities. `shares` are chosen on held-out data."""

    shares: Tensor

    def __init__(self, widths: list[int], spec: NetworkSpec, classes: int) -> None:
        super().__init__()
        self.sizes = [(0, 0)] * len(widths)
        self.heads = nn.ModuleList(
            nn.Sequential(nn.Dropout(spec.dropout), nn.Linear(width, classes)) for width in widths
        )
        self.register_buffer("shares", torch.ones(len(widths)))

    def head(self, stream: int, embedding: Tensor) -> StreamOutput:
        return StreamOutput(embedding[:, :0], embedding[:, :0], self.heads[stream](embedding))

    def forward(self, outputs: list[StreamOutput], present: Tensor) -> Fused:
        shares = present * self.shares
        probabilities = torch.stack([output.logits.softmax(dim=-1) for output in outputs], dim=1)
        return _without_sigma(((shares[..., None] * probabilities).sum(dim=1) + 1e-12).log(), shares)


class DecisionHeads(Fusion):
    """Each stream scores each label on its own. Their answers are fused, in predict/species.py."""

    def __init__(self, widths: list[int], spec: NetworkSpec, classes: int) -> None:
        super().__init__()
        self.sizes, self.dropout = [(width, 0) for width in widths], nn.Dropout(spec.dropout)
        self.classifiers = nn.ModuleList(nn.Linear(width, classes + len(EXTRA_OUTPUTS)) for width in widths)
        self._hears = [name in spec.sound_streams for name in spec.streams]

    def head(self, stream: int, embedding: Tensor) -> StreamOutput:
        logits = self.classifiers[stream](self.dropout(embedding))
        if self._hears[stream]:  # where an unknown species sings, each known one may be a mistake for it
            labels, extras = logits.tensor_split([ANOTHER], dim=1)
            logits = torch.cat([labels - functional.softplus(extras[:, :1]), extras], dim=1)
        return StreamOutput(embedding, embedding[:, :0], logits)


def _without_sigma(logits: Tensor, shares: Tensor) -> Fused:
    return Fused(logits, shares / shares.sum(dim=1, keepdim=True), 1 - logits.softmax(dim=-1).amax(dim=-1))


FUSIONS = {
    "uncertainty": UncertaintyFusion,
    "concat": ConcatFusion,
    "late": LateFusion,
    "decision": DecisionHeads,
}
