"""The model card, generated from the config."""

import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from uaf.checkpoint.config import Config, Score
from uaf.checkpoint.locate import CARD

if TYPE_CHECKING:
    from huggingface_hub import ModelCardData

_INPUTS = {"audio": "sound", "photo": "photo", "audio+photo": "sound and photo"}
_BIRDNET_LABELS = "BirdNET's 6,422 birds, under the English names in its files. Among them:"
_MOST_LABELS = 100
_GENERAL_LIMIT = "It knows only the labels above, and does less well on recordings unlike its training data."


def write_card(config: Config, name: str, folder: Path) -> None:
    (folder / CARD).write_text(card_text(config, name), encoding="utf-8")


def update_card(old: Config, new: Config, name: str, folder: Path) -> str:
    """The folder's card with the new scores in place of the old. All that someone has added stays."""
    from huggingface_hub import ModelCard

    if not (folder / CARD).exists():
        return card_text(new, name)
    text = (folder / CARD).read_text(encoding="utf-8-sig", errors="surrogateescape")
    if text == card_text(old, name):
        return card_text(new, name)
    card = ModelCard(text, ignore_metadata_errors=True)
    before, after = _figures(old), _figures(new)
    card.data["model_name"], card.data["eval_results"] = name, _card_data(new, name).eval_results
    card.text = (
        card.text.replace(before, after)
        if before and before in card.text
        else f"{card.text}\n## Figures\n\n{after}\n"
    )
    return str(card)


def card_text(config: Config, name: str) -> str:
    """`name` is what users pass to load the model."""
    about = config.about
    labels = [
        f"| {_text(label)} | {_text(config.display(label))} | "
        f"{_text(config.wording(label).scientific or config.wording(label).explanation)} |"
        for label in config.labels[:_MOST_LABELS]
    ]
    if (more := len(config.labels) - _MOST_LABELS) > 0:
        labels.append(f"| and {more:,} more | | |")
    by_sound = [_BIRDNET_LABELS, ""] * bool(config.birdnet)
    sections = {
        "Use": ["    " + shlex.join(["uaf", "predict", "recording.wav", "--model", name])],
        "Labels": [*by_sound, "| Label | Shown as | Meaning |", "|---|---|---|", *labels],
        "Figures": _figures(config).splitlines(),
        "Limits": [f"- {_text(limit)}" for limit in (*about.limits, _GENERAL_LIMIT)],
        "Data and credits": [f"- {_text(credit)}" for credit in about.credits],
        "Made with": [f"    {line}" for line in about.command.splitlines()],
    }
    parts = [
        f"---\n{_card_data(config, name).to_yaml()}\n---",
        f"# {_text(about.title or name)}",
        _text(about.summary),
    ]
    parts += [f"## {title}\n\n" + "\n".join(lines) for title, lines in sections.items() if lines]
    return "\n\n".join(filter(None, parts)) + "\n"


def _figures(config: Config) -> str:
    rows = [
        f"| {_text(each.split)} | {_INPUTS[each.inputs]} | {each.count} | {_text(each.metric)} | "
        f"{each.value:.3f} |"
        for each in config.scores
    ]
    return "\n".join(rows and ["| Data | Input | Cases | Metric | Value |", "|---|---|---|---|---|", *rows])


def _card_data(config: Config, name: str) -> "ModelCardData":
    from huggingface_hub import EvalResult, ModelCardData

    task = "audio-classification" if "audio" in config.network.inputs else "image-classification"

    def result(score: Score) -> EvalResult:
        return EvalResult(
            task_type=task,
            dataset_type="custom",
            dataset_name=f"{score.split} ({_INPUTS[score.inputs]})",
            dataset_split=f"{score.split}, {score.inputs}",
            metric_type=re.sub(r"\W+", "_", score.metric.lower()),
            metric_name=score.metric,
            metric_value=score.value,
        )

    return ModelCardData(
        model_name=name.split("/")[-1],
        library_name="uaf",
        license=config.about.licence,
        pipeline_tag=task,
        tags=["bioacoustics", "uncertainty"],
        eval_results=[result(score) for score in config.scores] or None,
    )


def _text(text: str) -> str:
    """Text that stays text in Markdown."""
    return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", " ".join(text.split()))
