"""`adapt`: refit a model's light parts to a few labelled calls, say whether it helped, and save it."""

import shlex
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from uaf.adaptation.calls import CallAdapter
from uaf.adaptation.comparison import Comparison, advise, compare
from uaf.adaptation.examples import Example, new_labels, read_examples
from uaf.adaptation.scoring import Prediction, hear, hold_out
from uaf.adaptation.species import SpeciesAdapter
from uaf.checkpoint.about import describe_model
from uaf.checkpoint.birdnet import with_birdnet_labels
from uaf.checkpoint.config import MOST_ADAPTERS, Config, Score
from uaf.checkpoint.locate import Source, locate
from uaf.checkpoint.store import Checkpoint, read_checkpoint, revision, write_checkpoint
from uaf.data import Columns, Dataset
from uaf.data.audit import group_fingerprint
from uaf.data.rows import listed
from uaf.errors import InputError
from uaf.evaluate.destination import WORK, claim, clear
from uaf.predict.model import Model, load
from uaf.progress import track
from uaf.signal.files import FileName

_TOO_FEW = "Too few calls could be held out to say whether it helped."


@dataclass(frozen=True)
class Adaptation:
    model: Model
    comparison: Comparison | None  # None if too few calls could be held out
    added: list[str]  # the new labels
    advice: list[str]  # what to label next

    def __str__(self) -> str:
        lines = [self.comparison.verdict(), *self.comparison.table()] if self.comparison else [_TOO_FEW]
        lines += [f"New labels: {listed(self.added, 20)}."] * bool(self.added)
        return "\n".join([*lines, "Label next:", *(f"  {line}" for line in self.advice)])


def adapt(
    data: FileName | Dataset,
    model: FileName,
    out: FileName,
    *,
    columns: Columns | None = None,
    skip_bad: bool = False,
    overwrite: bool = False,
) -> Adaptation:
    """Adapt `model` to a reviewed survey or any other labelled data, into the folder `out`."""
    source, folder = locate(model), Path(out).expanduser()
    with claim(folder, overwrite, True):
        return adapt_checkpoint(source, data, folder, columns or Columns(), skip_bad)


def adapt_checkpoint(
    model: Source, source: FileName | Dataset, out: Path, columns: Columns, skip_bad: bool
) -> Adaptation:
    """The same into a folder that is claimed already."""
    if out.samefile(model.folder):
        raise InputError(f"{out} is the model to adapt, which would be lost: choose another --out.")
    stored = read_checkpoint(model)
    base, name = with_birdnet_labels(stored), f"{model.name}@{revision(model, stored.config)}"
    if not base.config.network.sound_streams:
        raise InputError(
            "A model adapts on sound, and this one takes photos only: use `uaf train --fine-tune`."
        )
    if len(base.config.adapters) == MOST_ADAPTERS:
        raise InputError(
            f"This model was adapted {MOST_ADAPTERS} times: adapt its first base to all the calls instead."
        )
    data, examples = read_examples(source, base.config, columns, skip_bad)
    added = new_labels(base.config, examples)
    with tempfile.TemporaryDirectory(prefix="uaf-adapt-") as cache:
        checkpoint, comparison, advice = _fit(
            base, examples, [*base.config.labels, *added], data.grouped, Path(cache)
        )
    words = ["uaf", "adapt", data.name, "--model", name.partition("@")[0], "--out", out.resolve().name]
    words += [
        word for role, column in vars(columns).items() if column for word in (f"--{role}-column", column)
    ]
    checkpoint.config = _described(
        checkpoint.config, name, out.resolve().name, shlex.join(words), columns, data, comparison
    )
    checkpoint.trained_on = base.trained_on.union(
        *((*example.row.fingerprints, group_fingerprint(example.row)) for example in examples)
    )
    clear(out)
    write_checkpoint(checkpoint, out)
    shutil.rmtree(out / WORK, ignore_errors=True)
    return Adaptation(load(out), comparison, added, advice)


def _fit(
    base: Checkpoint, examples: Sequence[Example], labels: Sequence[str], grouped: bool, cache: Path
) -> tuple[Checkpoint, Comparison | None, list[str]]:
    """Examples that the base was itself trained on are fitted to, but not scored."""
    several = base.config.network.scores_species
    adapter, held_out = (
        (SpeciesAdapter if several else CallAdapter)(base, examples, labels, cache),
        hold_out(examples, grouped),
    )
    unadapted, everything = Model(base, "base", "cpu", cache), range(len(examples))
    scored: list[int] = []
    before: list[Prediction] = []
    after: list[Prediction] = []
    for held in track(held_out.folds, "Scoring held-out calls"):
        fresh = [
            index
            for index in held
            if base.trained_on.isdisjoint(examples[index].row.fingerprints)
            and not (examples[index].labels and examples[index].labels <= held_out.unscored)
        ]
        if fresh:
            adapted = Model(adapter.fit(sorted(set(everything).difference(held))), "held-out", "cpu", cache)
            scored += fresh
            before += [hear(unadapted, examples[index]) for index in fresh]
            after += [hear(adapted, examples[index]) for index in fresh]
    cases = [replace(examples[index], labels=examples[index].labels - held_out.unscored) for index in scored]
    checkpoint = adapter.fit(everything)
    checkpoint.config = checkpoint.config.model_copy(update={"trust": adapter.calibrate(cases, after)})
    comparison = compare(cases, before, after, held_out.units[scored], held_out.by, several)
    return checkpoint, comparison, advise(examples, held_out.unscored, comparison)


def _described(
    config: Config,
    base: str,
    title: str,
    command: str,
    columns: Columns,
    data: Dataset,
    comparison: Comparison | None,
) -> Config:
    """With the base's wording, credits, terms and limits, but none of its scores."""
    verdict = comparison.verdict() if comparison else _TOO_FEW
    about = config.about.model_copy(
        update={
            "title": title,
            "command": command,
            "columns": config.about.columns | {role: name for role, name in vars(columns).items() if name},
            "limits": (*config.about.limits[:29], f"It is {base}, adapted to {data.name}. {verdict}"),
        }
    )
    scores = []
    if comparison:
        split, found = f"held out by {comparison.held_out_by}", comparison.found
        figures = {
            comparison.metric: comparison.after,
            f"{comparison.metric} before adapting": comparison.before,
        }
        if comparison.metric != "micro-F1":
            figures["accuracy"] = sum(each.after for each in comparison.labels.values()) / found.cases
        scores = [
            Score(metric=name, value=round(value, 4), split=split, count=found.cases)
            for name, value in figures.items()
        ]
    about = describe_model(about, config.labels, data.scientific, data.licences, None)
    return config.model_copy(update={"about": about, "scores": tuple(scores)})
