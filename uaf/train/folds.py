"""Cross-validation by group: the source of a model's calibration and of its first honest figures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from uaf.checkpoint.config import Inputs, Trust
from uaf.checkpoint.frontends import is_costly
from uaf.checkpoint.store import Checkpoint
from uaf.data.rows import Row
from uaf.data.splits import group_folds, validation_fold
from uaf.evaluate.calibration import calibrate
from uaf.evaluate.cases import Case, Outcome, encode, judge
from uaf.evaluate.robustness import Curves, against_noise
from uaf.nn.fusion import LateFusion
from uaf.nn.network import Network
from uaf.train.trainer import Trainer

_LATE_SHARES = np.linspace(0.05, 0.95, 19)


@dataclass
class Fold:
    checkpoint: Checkpoint
    cases: list[Case]
    unheard: list[Row]  # the negatives of kinds (or, if in scope, groups) that its gate never met


class CrossValidation:
    def __init__(self, trainer: Trainer, seed: int) -> None:
        self.trainer, spec = trainer, trainer.recipe.calibration
        rows, negatives = trainer.rows, trainer.negatives
        held_out = [validation_fold(rows)] if spec.folds == 1 else group_folds(rows, spec.folds)
        turns = _negative_turns(trainer, max(len(held_out), 2))
        self.folds = []
        for number, held in enumerate(filter(None, held_out)):
            kept = sorted(set(range(len(rows))) - set(held))
            heard = [index for index in training_negatives(trainer) if turns[index] != number]
            checkpoint = trainer.fit(kept, seed, f"Fold {number + 1} of {len(held_out)}", heard)
            cases = encode(trainer.model(checkpoint), [rows[index] for index in held])
            unheard = [row for row, turn in zip(negatives, turns, strict=True) if turn == number]
            self.folds.append(Fold(checkpoint, cases, unheard))
        self._photo_share = self._best_photo_share() if trainer.recipe.network.fusion == "late" else None
        gated = trainer.recipe.gate is not None
        self.trust = calibrate(self._judge(Trust(), self._photo_share), trainer.labels, spec, gated)
        self.outcomes = self._judge(self.trust, self._photo_share)

    def settle(self, checkpoint: Checkpoint) -> Checkpoint:
        """A checkpoint with what the folds have shown built in."""
        return _settled(checkpoint, self.trust, self._photo_share)

    def noise_curves(self) -> dict[Inputs, Curves]:
        """From the first fold. A frozen encoder would take longer over them than the training did."""
        if any(is_costly(each.features) for each in self.trainer.recipe.network.streams.values()):
            return {}
        return against_noise(self.trainer.model(self.folds[0].checkpoint), self.folds[0].cases)

    def _judge(self, trust: Trust, photo_share: float | None) -> list[Outcome]:
        return [
            outcome
            for fold in self.folds
            for outcome in judge(
                self.trainer.model(_settled(fold.checkpoint, trust, photo_share)), fold.cases
            )
        ]

    def _best_photo_share(self) -> float:
        """Late fusion's alpha: the most right answers, and of those the likeliest."""

        def merit(share: float) -> tuple[int, float]:
            pairs = [each for each in self._judge(Trust(), share) if each.inputs == "audio+photo"]
            chances = [(each.result.probabilities or {}).get(each.row.label, 0) for each in pairs]
            return sum(each.result.guess == each.row.label for each in pairs), sum(chances)

        return float(max(_LATE_SHARES, key=merit))


def training_negatives(trainer: Trainer) -> list[int]:
    return [index for index, row in enumerate(trainer.negatives) if row.split != "test"]


def _negative_turns(trainer: Trainer, count: int) -> list[int]:
    """The fold that leaves out each negative. Whole kinds take turns, as do the groups that are in scope."""
    in_scope = trainer.recipe.gate.in_scope if trainer.recipe.gate else ()
    units = [(True, row.group) if row.label in in_scope else (False, row.label) for row in trainer.negatives]
    turn = {unit: position % count for position, unit in enumerate(sorted(set(units)))}
    return [turn[unit] for unit in units]


def _settled(checkpoint: Checkpoint, trust: Trust, photo_share: float | None) -> Checkpoint:
    if photo_share is not None:
        _set_shares(checkpoint.network, photo_share, checkpoint.network.spec.named("photo"))
    return replace(checkpoint, config=checkpoint.config.model_copy(update={"trust": trust}))


def _set_shares(network: Network, share: float, favoured: Sequence[str]) -> None:
    assert isinstance(network.fusion, LateFusion)
    for index, name in enumerate(network.names):
        network.fusion.shares[index] = share if name in favoured else 1 - share
