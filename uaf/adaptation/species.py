"""Adapt a model that scores each species on its own: a kernel logistic regression on top of its log-odds."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from torch import Tensor
from torch.nn import functional

from uaf.adaptation.embed import embed
from uaf.adaptation.examples import Example
from uaf.adaptation.kernels import choose_exemplars, likeness, place_exemplars, whitening
from uaf.adaptation.scoring import Prediction
from uaf.checkpoint.config import SpeciesTrust, Trust
from uaf.checkpoint.store import Checkpoint
from uaf.nn.adapted import NEW_SPECIES, AdaptedSpecies, AdapterSpec
from uaf.nn.fusion import ANOTHER
from uaf.predict.model import Model

_MOST_WINDOWS, _MOST_EXEMPLARS = 8, 600  # of one example, and of all
# What each part of the correction is expected to be within, in log-odds.
_KERNEL_SPREAD, _BIAS_SPREAD, _SHARED_SPREAD, _BASE_SPREAD = 6.0, 2.0, 1.0, 0.15


class SpeciesAdapter:
    """Hears the examples once, and then fits a model to any of them."""

    def __init__(
        self, base: Checkpoint, examples: Sequence[Example], labels: Sequence[str], cache: Path
    ) -> None:
        self.base, self.labels, self.examples = base, labels, examples
        heard, encoder = (
            embed(base, examples, cache, _MOST_WINDOWS),
            Model(base, "base", "cpu", cache).encoder,
        )
        ((self._name, output),) = heard.sound.outputs.items()
        new = len(labels) - len(base.config.labels)
        self._example, self._features = torch.from_numpy(heard.examples), heard.features[self._name]
        self._logits = functional.pad(output.logits[:, :ANOTHER], (0, new), value=NEW_SPECIES).clone()
        self._priors = {
            place: sum(
                (
                    functional.pad(each.logits[0, :ANOTHER], (0, new))
                    for each in encoder.place(place).values()
                ),
                torch.zeros(len(labels)),
            )
            for place in {example.row.location for example in examples}
        }
        self._numbers = {label: number for number, label in enumerate(labels)}

    def fit(self, examples: Sequence[int]) -> Checkpoint:
        rows = torch.isin(self._example, torch.tensor(examples)).nonzero()[:, 0]
        numbers, owners = self._example[rows].unique(return_inverse=True)
        own = [self.examples[number] for number in numbers.tolist()]
        logits, priors = (
            self._logits[rows],
            torch.stack([self._priors[example.row.location] for example in own]),
        )
        truth, denied = (
            self._marks([getattr(each, name) or () for each in own]) for name in ("labels", "denied")
        )
        claimed = (_pooled(logits, owners) + priors).sigmoid() >= (
            self.base.config.trust.species or SpeciesTrust()
        ).event_from
        # In a review, a species that the model heard and nobody denied may well be there.
        known = truth | denied | ~claimed | torch.tensor([example.denied is None for example in own])[:, None]
        taught = (truth | denied | (claimed & known)).any(dim=0).nonzero()[:, 0]
        chosen = choose_exemplars(truth.float().argmax(dim=1)[owners], _MOST_EXEMPLARS)
        spec = AdapterSpec(
            base_labels=len(self.base.config.labels),
            labels=len(self.labels),
            taught=tuple(taught.tolist()),
            exemplars=len(chosen),
        )
        network, features = (
            AdaptedSpecies(self.base.network, self.base.config.sound, spec),
            {self._name: self._features[rows]},
        )
        place_exemplars(network, features, chosen)
        columns = (each[:, taught] for each in (logits, priors, truth, known))
        fitted = _fit(likeness(network, features, [1]), chosen, owners, *columns)
        network.coefficients, network.bias, network.base_weight = fitted
        return Checkpoint(self.base.config.adapted(spec, self.labels), network)

    def calibrate(self, examples: Sequence[Example], held_out: Sequence[Prediction]) -> Trust:
        """The fit gives log-odds already, so the base's thresholds hold."""
        return self.base.config.trust

    def _marks(self, labels: Sequence[Sequence[str]]) -> Tensor:
        marks = torch.zeros(len(labels), len(self.labels), dtype=torch.bool)
        for row, some in zip(marks, labels, strict=True):
            row[[self._numbers[label] for label in some if label in self._numbers]] = True
        return marks


def _pooled(logits: Tensor, owners: Tensor) -> Tensor:
    """Each example's log-odds from its windows' mean odds, as the judge pools them."""
    totals = logits.new_zeros(int(owners.max()) + 1, logits.shape[1]).index_add(
        0, owners, logits.clamp(-60, 60).exp()
    )
    return (totals / owners.bincount()[:, None]).log()


def _fit(
    kernel: Tensor,
    chosen: Tensor,
    owners: Tensor,
    logits: Tensor,
    priors: Tensor,
    truth: Tensor,
    known: Tensor,
) -> tuple[Tensor, Tensor, Tensor]:
    """The likeliest coefficients, biases and weight of the base's log-odds."""
    back, species, centre = whitening(kernel[chosen]), truth.shape[1], logits.mean()
    features = (kernel @ back).float()
    sizes = [features.shape[1] * species, species, 1, 1]

    def parts(flat: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        weights, bias, shared, base = flat.split(sizes)
        change = _BASE_SPREAD * base[0]
        return (
            _KERNEL_SPREAD * weights.view(-1, species),
            _BIAS_SPREAD * bias + _SHARED_SPREAD * shared - change * centre,
            1 + change,
        )

    def loss(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        flat = torch.tensor(values, dtype=torch.float32, requires_grad=True)
        weights, bias, base_weight = parts(flat)
        pooled = _pooled(base_weight * logits + features @ weights + bias, owners) + priors
        total = functional.binary_cross_entropy_with_logits(
            pooled, truth.float(), known.float(), reduction="sum"
        )
        total = total + flat.square().sum() / 2
        return total.item(), torch.autograd.grad(total, flat)[0].double().numpy()

    found = minimize(
        loss, np.zeros(sum(sizes)), jac=True, method="L-BFGS-B", options={"maxiter": 80, "maxcor": 5}
    )
    weights, bias, base_weight = parts(torch.from_numpy(found.x).float())
    return (back @ weights.double()).float(), bias, base_weight
