"""From data to a finished checkpoint: check, cross-validate, calibrate, fit on everything, save."""

import json
import os
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from uaf.checkpoint.about import check_wording, describe_model
from uaf.checkpoint.locate import locate
from uaf.checkpoint.store import read_checkpoint, write_checkpoint
from uaf.data import Columns, Dataset
from uaf.data.audit import NO_GROUPS, audit, require_trainable
from uaf.data.sources import read_like
from uaf.data.splits import development_rows
from uaf.errors import InputError
from uaf.evaluate.destination import WORK, claim, clear
from uaf.evaluate.report import CROSS_VALIDATION, card_scores, write_cross_validation
from uaf.predict.model import Model, load
from uaf.progress import say
from uaf.signal.files import FileName
from uaf.train.choice import choose_recipe
from uaf.train.fine_tune import adapted_instead
from uaf.train.folds import CrossValidation, training_negatives
from uaf.train.loop import Hardware
from uaf.train.negatives import read_negatives
from uaf.train.prepare import usable_rows
from uaf.train.recipe import Recipe, read_recipe
from uaf.train.trainer import Trainer

_SEEN_BEFORE = "The model that was fine-tuned had trained on some of these data, so the scores will flatter."


@dataclass(frozen=True)
class Setup:
    """The less usual choices of a training run."""

    columns: Columns = field(default_factory=Columns)
    hardware: Hardware = field(default_factory=Hardware)
    fine_tune: FileName | None = None  # a model whose network and weights to start from
    overwrite: bool = False
    skip_bad: bool = False
    cache: Path | None = None  # keeps decoded sound, embeddings and finished fits for later runs
    keep_folds: bool = False


def train(
    data: FileName | Dataset,
    out: FileName,
    recipe: FileName | Recipe | None = None,
    *,
    epochs: int | None = None,
    seed: int = 0,
    negatives: FileName | Sequence[FileName] | None = None,
    setup: Setup | None = None,
) -> Model | None:
    """Train a model into the folder `out`. After an interruption, the same call goes on where it stopped."""
    setup = setup or Setup()
    with claim(Path(out), setup.overwrite, setup.hardware.leads):
        if setup.fine_tune and not setup.hardware.launched:
            base, columns = locate(setup.fine_tune), _columns(setup.columns, recipe)
            if adapted := adapted_instead(data, base, Path(out), columns, setup.skip_bad):
                return adapted
        run = Run(data, Path(out), recipe, negatives, setup)
        return run.finish(epochs, seed, run.command("train", epochs=epochs, seed=seed))


def _columns(given: Columns, recipe: FileName | Recipe | None) -> Columns:
    return replace(given, label=given.label or (read_recipe(recipe).label_column if recipe else None))


class Run:
    """Checked data and a prepared trainer. Everything that can be refused is, before any training."""

    def __init__(
        self,
        data: FileName | Dataset,
        out: Path,
        recipe: FileName | Recipe | None,
        negatives: FileName | Sequence[FileName] | None,
        setup: Setup,
    ) -> None:
        self.out, self.setup = out, setup
        setup.hardware.select_device()
        base = read_checkpoint(locate(setup.fine_tune)) if setup.fine_tune else None
        self._columns = _columns(setup.columns, recipe)
        if not isinstance(data, Dataset):
            data = read_like(data, self._columns, base.config.about.columns if base else {})
        if recipe is None and base:
            recipe = "species" if base.config.network.scores_species else "default"
        elif recipe is None:
            recipe, reason = choose_recipe(data)
            say(f"{reason}, so the recipe is '{recipe}'. Choose another with --recipe.")
        chosen = read_recipe(recipe)
        self.data = audit(data, several=chosen.network.scores_species)
        if self.data.rows:
            usable = usable_rows(base.config.network if base else chosen.network, self.data.rows)
            unused, self.data = set(self.data.rows).difference(usable), self.data.with_rows(usable)
            self.data.note_left_out(
                dict.fromkeys(sorted(row.origin for row in unused), "the recipe has no stream for it")
            )
        require_trainable(self.data, setup.skip_bad)
        rows = development_rows(self.data.rows)
        if len({row.label for row in rows}) < 2:
            raise InputError("The rows outside the test split have fewer than two classes.")
        if held := len(self.data.rows) - len(rows):
            say(f"{held} rows are held back for `uaf evaluate`.")
        check_wording(chosen.about, self.data.labels)
        sources = [negatives] if isinstance(negatives, str | os.PathLike) else negatives or []
        others = read_negatives(sources, self.data, chosen, setup.skip_bad)
        self._licences = self.data.licences | others.licences
        self._options = {"recipe": recipe, "negatives": list(sources), "fine-tune": setup.fine_tune}
        self.trainer = Trainer(chosen, rows, setup.cache or out / WORK, others.rows, setup.hardware, base)

    def command(self, verb: str, **numbers: int | None) -> str:
        """The command for the card, with every path cut to its last part."""
        words = ["uaf", verb, self.data.name, "--out", self.out.resolve().name]
        columns = {f"{role}-column": name for role, name in vars(self.setup.columns).items()}
        for option, value in {**self._options, **columns, **numbers}.items():
            for each in value if isinstance(value, list) else [value]:
                if isinstance(each, str | os.PathLike | int):
                    words += [f"--{option}", Path(str(each)).name]
        return shlex.join(words)

    def finish(self, epochs: int | None, seed: int, command: str) -> Model | None:
        """Returns the model, except in the processes that only help the first one."""
        trainer = self.trainer
        if epochs is not None:
            trainer.recipe = trainer.recipe.shortened(epochs)
        validation = CrossValidation(trainer, seed)
        everything = range(len(trainer.rows))
        checkpoint = validation.settle(
            trainer.fit(everything, seed, "Final model", training_negatives(trainer))
        )
        if not trainer.hardware.leads:
            return None
        columns = {role: name for role, name in vars(self._columns).items() if name}
        about = checkpoint.config.about
        about = about.model_copy(
            update={
                "title": about.title or self.out.resolve().name,
                "command": command,
                "columns": columns,
                "limits": (*about.limits, *self._caveats()),
            }
        )
        base = trainer.base.config.about if trainer.base else None
        about = describe_model(about, trainer.labels, self.data.scientific, self._licences, base)
        split = "cross-validation by group" if self.data.grouped else "cross-validation, no groups"
        split = "validation" if trainer.recipe.calibration.folds == 1 else split
        scores = card_scores(validation.outcomes, trainer.labels, split)
        checkpoint.config = checkpoint.config.model_copy(update={"about": about, "scores": scores})
        curves = validation.noise_curves() if validation.outcomes else {}
        clear(self.out)
        if validation.outcomes:
            write_cross_validation(
                validation.outcomes,
                curves,
                checkpoint.config,
                self.out / CROSS_VALIDATION,
                self._caveats(),
            )
        if self.setup.keep_folds:
            self._keep(validation)
        write_checkpoint(checkpoint, self.out)
        for score in scores:
            say(f"{score.split}, {score.inputs}: {score.metric} {score.value:.3f}")
        for caveat in self._caveats():
            say(caveat)
        trainer.data.unmap()
        shutil.rmtree(self.out / WORK, ignore_errors=True)
        return Model(checkpoint, load(self.out).name)  # this one still knows where a BirdNET file is

    def _caveats(self) -> list[str]:
        base, rows = self.trainer.base, self.trainer.rows
        seen = base is not None and any(base.trained_on.intersection(row.fingerprints) for row in rows)
        return [NO_GROUPS] * (not self.data.grouped) + [_SEEN_BEFORE] * seen

    def _keep(self, validation: CrossValidation) -> None:
        """Each fold as a model of its own, with the names of the negatives that it never heard."""
        for number, fold in enumerate(validation.folds, 1):
            folder = self.out / CROSS_VALIDATION / f"fold-{number}"
            write_checkpoint(validation.settle(fold.checkpoint), folder)
            (folder / "unheard.json").write_text(
                json.dumps([self.trainer.negatives[index].origin for index in fold.unheard])
            )
