"""The model card, generated from the config alone."""

import re
import shlex
from pathlib import Path

from uaf.checkpoint.config import Config, Score
from uaf.checkpoint.locate import CARD

_INPUTS = {"audio": "sound", "photo": "photo", "audio+photo": "sound and photo"}
_GENERAL_LIMIT = "It knows only the labels above, and does less well on recordings unlike its training data."


def write_card(config: Config, name: str, folder: Path) -> None:
    """`name` is what users pass to load the model."""
    about = config.about
    labels = [
        f"| {_text(label)} | {_text(config.display(label))} | "
        f"{_text(config.wording(label).scientific or config.wording(label).explanation)} |"
        for label in config.labels
    ]
    scores = [
        f"| {_text(each.split)} | {_INPUTS[each.inputs]} | {each.count} | {_text(each.metric)} | "
        f"{each.value:.3f} |"
        for each in config.scores
    ]
    sections = {
        "Use": ["    " + shlex.join(["uaf", "predict", "recording.wav", "--model", name])],
        "Labels": ["| Label | Shown as | Meaning |", "|---|---|---|", *labels],
        "Figures": scores and ["| Data | Input | Cases | Metric | Value |", "|---|---|---|---|---|", *scores],
        "Limits": [f"- {_text(limit)}" for limit in (*about.limits, _GENERAL_LIMIT)],
        "Data and credits": [f"- {_text(credit)}" for credit in about.credits],
        "Made with": [f"    {line}" for line in about.command.splitlines()],
    }
    parts = [
        f"---\n{_front_matter(config, name)}\n---",
        f"# {_text(about.title or name)}",
        _text(about.summary),
    ]
    parts += [f"## {title}\n\n" + "\n".join(lines) for title, lines in sections.items() if lines]
    (folder / CARD).write_text("\n\n".join(filter(None, parts)) + "\n", encoding="utf-8")


def _front_matter(config: Config, name: str) -> str:
    from huggingface_hub import EvalResult, ModelCardData

    task = "audio-classification" if config.network.named("audio") else "image-classification"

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
    ).to_yaml()


def _text(text: str) -> str:
    """Text that stays text in Markdown."""
    return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", " ".join(text.split()))
