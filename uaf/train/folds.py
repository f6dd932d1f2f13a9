"""Cross-validation by group: the source of a model's calibration and of its first honest figures."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from uaf.checkpoint.config import Inputs, Trust
from uaf.checkpoint.store import Checkpoint
from uaf.data.rows import Row
from uaf.data.splits import group_folds, validation_fold
from uaf.evaluate.calibration import CalibrationSpec, calibrate
from uaf.evaluate.call_calibration import JudgedCall, calibrate_calls, judged_calls
from uaf.evaluate.cases import Case, Outcome, encode, judge
from uaf.evaluate.robustness import Curves, against_noise
from uaf.evaluate.scenes import labelled_calls, play_scenes
from uaf.evaluate.species_calibration import Kind, Trial, calibrate_species
from uaf.nn.fusion import LateFusion
from uaf.nn.network import Network
from uaf.predict.sweep import STEPS_DB
from uaf.signal.noise import Noise
from uaf.train.scene_sources import SceneSources
from uaf.train.trainer import Trainer

_MOST_CALLS, _MOST_NOISY = 1_000, 120
_NOISY_DB = (0, -8, -15)
_LATE_SHARES = np.linspace(0.05, 0.95, 19)


@dataclass
class Fold:
    checkpoint: Checkpoint
    held: list[int]
    cases: list[Case]
    unheard: list[int]  # the negatives of kinds (or, if in scope, groups) that its gate never met


class CrossValidation:
    def __init__(self, trainer: Trainer, seed: int) -> None:
        self.trainer, spec = trainer, trainer.recipe.calibration
        rows = trainer.rows
        held_out = held_out_folds(rows, spec)
        turns = _negative_turns(trainer, max(len(held_out), 2))
        scored = scorable_labels(rows)
        self.folds = []
        for number, held in enumerate(filter(None, held_out)):
            kept = sorted(set(range(len(rows))) - set(held))
            heard = [index for index in training_negatives(trainer) if turns[index] != number]
            checkpoint = trainer.fit(kept, seed, f"Fold {number + 1} of {len(held_out)}", heard)
            held = [index for index in held if rows[index].label in scored]
            cases = encode(trainer.model(checkpoint), [rows[index] for index in held])
            self.folds.append(
                Fold(checkpoint, held, cases, [index for index, turn in enumerate(turns) if turn == number])
            )
        self._photo_share = self._best_photo_share() if trainer.recipe.network.fusion == "late" else None
        self.trust = self._species_trust() if trainer.recipe.network.scores_species else self._trust(seed)
        self.outcomes = self._judge(self.trust, self._photo_share)

    def _trust(self, seed: int) -> Trust:
        recipe, neutral = self.trainer.recipe, self._judge(Trust(), self._photo_share)
        config = self.trainer.config(recipe, gated=True)
        trust = calibrate(neutral, config, recipe.calibration, recipe.gate is not None)
        if not config.detector:
            return trust
        return calibrate_calls(trust, _calls_in(neutral), *self._degraded_calls(seed), recipe.calibration)

    def _species_trust(self) -> Trust:
        """Each fold also meets some of its own rows under white noise, and the species that it never met."""
        trainer, allowed, cases = self.trainer, set(training_negatives(self.trainer)), []
        for fold in self.folds:
            model, held = trainer.model(fold.checkpoint), [trainer.rows[index] for index in fold.held]
            others = [trainer.negatives[index] for index in sorted(allowed.intersection(fold.unheard))]
            some = held[:: len(held) // _MOST_NOISY + 1]
            noisy = [
                case
                for turn, snr_db in enumerate(_NOISY_DB)
                for case in encode(
                    model,
                    some[turn :: len(_NOISY_DB)],
                    *(Noise(snr_db, on) for on in model.config.network.main_inputs),
                )
            ]
            cases.append((fold.cases, noisy, encode(model, [row for row in others if row.other_species])))

        def try_out(trust: Trust, kind: Kind) -> Trial:
            trial = Trial([], [], [])
            for fold, parts in zip(self.folds, cases, strict=True):
                model = trainer.model(_settled(fold.checkpoint, trust, None))
                for outcomes, part in zip(trial, parts, strict=True):
                    outcomes += judge(model, [case for case in part if case.inputs == kind])
            return trial

        recipe = trainer.recipe
        return calibrate_species(try_out, trainer.labels, recipe.species.thresholds, recipe.calibration)

    def _degraded_calls(self, seed: int) -> tuple[list[JudgedCall], list[JudgedCall]]:
        """Each fold's own calls in scenes with backgrounds that are new to it, and under white noise."""
        trainer, in_scenes, drowned = self.trainer, list[JudgedCall](), list[JudgedCall]()
        assert trainer.recipe.detector is not None
        spec = trainer.recipe.detector.scenes.model_copy(update={"speed": 0, "empty": 0})
        for fold in self.folds:
            model, allowed = trainer.model(fold.checkpoint), set(training_negatives(trainer))
            calls = labelled_calls(
                [trainer.rows[index] for index in fold.held], model.config.sound, _MOST_CALLS
            )
            sources = SceneSources(trainer.data, fold.held, sorted(allowed.intersection(fold.unheard)))
            for result, known in play_scenes(model, calls, spec, sources.background, seed):
                in_scenes += judged_calls(result, known)
            for (samples, label), snr_db in zip(calls[::5], cycle(STEPS_DB[2:])):
                drowned += judged_calls(model.predict_samples(samples, Noise(snr_db)), label)
        return in_scenes, drowned

    def settle(self, checkpoint: Checkpoint) -> Checkpoint:
        """A checkpoint with what the folds have shown built in."""
        return _settled(checkpoint, self.trust, self._photo_share)

    def noise_curves(self) -> dict[Inputs, Curves]:
        """From the first fold. A frozen encoder would take longer over them than the training did."""
        if any(each.features.costly for each in self.trainer.recipe.network.streams.values()):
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


def held_out_folds(rows: Sequence[Row], spec: CalibrationSpec) -> list[list[int]]:
    strata = [replace(row, label=row.site) for row in rows] if spec.strata == "site" else rows
    return [validation_fold(strata)] if spec.folds == 1 else group_folds(strata, spec.folds)


def scorable_labels(rows: Sequence[Row]) -> set[str]:
    """A label of one group is never both trained on and held out."""
    groups = Counter(label for label, _ in {(row.label, row.group) for row in rows})
    return {label for label, count in groups.items() if count > 1}


def _calls_in(outcomes: Sequence[Outcome]) -> list[JudgedCall]:
    return [
        call
        for each in outcomes
        if each.inputs == "audio"
        for call in judged_calls(each.result, each.row.label)
    ]


def training_negatives(trainer: Trainer) -> list[int]:
    return [index for index, row in enumerate(trainer.negatives) if row.split != "test"]


def _negative_turns(trainer: Trainer, count: int) -> list[int]:
    """The fold that leaves out each negative. Whole kinds take turns, as do the groups that are in scope."""
    units = [
        (True, row.group) if trainer.data.is_in_scope(index) else (False, row.label)
        for index, row in enumerate(trainer.negatives)
    ]
    turn = {unit: position % count for position, unit in enumerate(sorted(set(units)))}
    return [turn[unit] for unit in units]


def _settled(checkpoint: Checkpoint, trust: Trust, photo_share: float | None) -> Checkpoint:
    if photo_share is not None:
        _set_shares(checkpoint.network, photo_share)
    return replace(checkpoint, config=checkpoint.config.model_copy(update={"trust": trust}))


def _set_shares(network: Network, share: float) -> None:
    assert isinstance(network.fusion, LateFusion)
    for index, name in enumerate(network.names):
        network.fusion.shares[index] = share if name == network.spec.photo_stream else 1 - share
