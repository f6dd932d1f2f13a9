"""The figures as files: one self-contained HTML report, the JSON, and the scores for a card."""

import json
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from uaf.checkpoint.config import Config, Inputs, Score
from uaf.errors import InputError
from uaf.evaluate.cases import Outcome, by_inputs
from uaf.evaluate.figures import describe
from uaf.evaluate.metrics import Predictions, headline
from uaf.evaluate.robustness import Curves
from uaf.plots.scores import figures_of

REPORT, FIGURES, CROSS_VALIDATION = "report.html", "figures.json", "cross-validation"
_SIGNATURE = '<meta name="generator" content="uaf">'
_ON_THE_CARD = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "balanced_accuracy": "balanced accuracy",
    "ece": "calibration error",
    "uncertainty_auroc": "uncertainty AUROC",
    "ok_share": "share answered ok",
    "ok_accuracy": "accuracy when ok",
}


def card_scores(outcomes: Sequence[Outcome], labels: Sequence[str], split: str) -> tuple[Score, ...]:
    return tuple(
        Score(metric=_ON_THE_CARD[name], value=round(value, 4), split=split, inputs=inputs, count=len(some))
        for inputs, some in by_inputs(outcomes).items()
        for name, value in headline(Predictions.of(some, labels)).items()
        if name in _ON_THE_CARD and value is not None
    )


def check_report_folder(folder: Path) -> None:
    """An earlier report may be replaced, but nothing else of the same name."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file: --out takes a folder.")
    report = folder / REPORT
    ours = report.exists() and _SIGNATURE.encode() in report.read_bytes()[:500]
    if not ours and (report.exists() or (folder / FIGURES).exists()):
        raise InputError(f"{folder} has a {REPORT} or {FIGURES} that is not UAF's: choose another --out.")


def write_cross_validation(
    outcomes: Sequence[Outcome], noise: dict[Inputs, Curves], config: Config, folder: Path, caveats: list[str]
) -> None:
    results = [
        {"model": config.about.title, **describe(some, config.labels, [each.row for each in some])}
        | {"noise": noise.get(inputs, {})}
        for inputs, some in by_inputs(outcomes).items()
    ]
    method = "No row is scored by a model that trained on its group, but thresholds are fitted to all rows."
    write_report({"data": "cross-validation", "warnings": [*caveats, method], "results": results}, folder)


def write_report(figures: dict[str, Any], folder: Path) -> None:
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    environment.filters["percent"] = lambda value: "n/a" if value is None else f"{100 * value:.1f}"
    environment.filters["fixed"] = lambda value: "n/a" if value is None else f"{value:.3f}"
    figures["across_models"] = _across_models(figures["results"])
    page = environment.get_template("report.html").render(
        **figures, plots=[figures_of(entry) for entry in figures["results"]], plotly=get_plotlyjs()
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / REPORT).write_text(page, encoding="utf-8")
    (folder / FIGURES).write_text(json.dumps(figures, indent=1, allow_nan=False), encoding="utf-8")


def _across_models(results: Sequence[dict[str, Any]]) -> dict[str, dict[str, list[float]]]:
    """The mean and deviation over the models, which is what to quote for several seeds."""
    spread = {}
    for inputs in dict.fromkeys(entry["inputs"] for entry in results):
        scores = [entry["scores"] for entry in results if entry["inputs"] == inputs]
        if len(scores) > 1:
            columns = {name: [each[name] for each in scores] for name in ("accuracy", "macro_f1")}
            spread[inputs] = {name: [mean(values), stdev(values)] for name, values in columns.items()}
    return spread
