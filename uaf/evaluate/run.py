"""`evaluate`: score models on rows that none of them trained on."""

import json
import os
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from uaf.checkpoint.locate import Source, locate
from uaf.checkpoint.store import record_scores
from uaf.data import Columns, Dataset
from uaf.data.audit import NO_GROUPS, audit, group_fingerprint, loose, refuse_problems
from uaf.data.rows import Row
from uaf.data.sources import read_like
from uaf.errors import InputError
from uaf.evaluate.annotated import on_annotated
from uaf.evaluate.cases import by_inputs, encode, judge
from uaf.evaluate.figures import describe
from uaf.evaluate.report import CROSS_VALIDATION, FIGURES, card_scores, check_report_folder, write_report
from uaf.evaluate.robustness import against_noise
from uaf.evaluate.scenes import in_scenes
from uaf.predict.model import Model, open_source
from uaf.signal.files import FileName


def evaluate(
    data: FileName,
    models: FileName | Sequence[FileName],
    out: FileName,
    *,
    columns: Columns | None = None,
    skip_bad: bool = False,
    record: bool = False,
) -> dict[str, Any]:
    """Write `report.html` and `figures.json` into `out`, and return the figures.

    The rows scored are the test split if there is one, less any recording that a model trained on.
    With `record`, the scores also go into each model's config and card.
    """
    check_report_folder(Path(out))
    given = [models] if isinstance(models, str | os.PathLike) else list(models)
    sources = [locate(each) for each in given]
    if record and any(source.commit for source in sources):
        raise InputError("--record takes models in folders, not on the Hub.")
    with tempfile.TemporaryDirectory() as cache:  # each noise level meets the clean embeddings again
        loaded = [open_source(source, cache=Path(cache)) for source in sources]
        config = loaded[0].config
        dataset = read_like(data, columns or Columns(), config.about.columns)
        dataset = audit(dataset, several=config.network.scores_species)
        refuse_problems(dataset, skip_bad)
        figures = _figures(dataset, sources, loaded, record)
    write_report(figures, Path(out))
    return figures


def _figures(
    dataset: Dataset, sources: Sequence[Source], loaded: Sequence[Model], record: bool
) -> dict[str, Any]:
    _spell_as(dataset, loaded[0].labels)
    rows, warnings = _unseen_rows(dataset, loaded)
    if not rows:
        return _cross_validated(dataset, sources)
    scored = set(rows)
    reference = [row for row in dataset.rows if row not in scored]
    if not reference:
        warnings.append(
            "The data have no other rows, so the baselines take their commonest labels from these."
        )
    results = []
    for source, model in zip(sources, loaded, strict=True):
        warnings += _label_warnings(model, rows)
        cases = encode(model, rows)
        if not cases:
            raise InputError(f"{source.name} has no stream for the files in {dataset.name}.")
        outcomes, curves = list(judge(model, cases)), against_noise(model, cases)
        for inputs, some in by_inputs(outcomes).items():
            alike = [row for row in reference if (row.photo if inputs == "photo" else row.audio)]
            entry = describe(some, model.labels, alike or [each.row for each in some])
            results.append({"model": model.name, **entry, "noise": curves[inputs]})
            if inputs == "audio":
                results[-1] |= {
                    "annotated": on_annotated(model, dataset, rows),
                    "scenes": in_scenes(model, rows) if model.config.detector else [],
                }
        if record:
            split = "test split" if any(row.split for row in rows) else f"held out from {dataset.name}"
            record_scores(source, card_scores(outcomes, model.labels, split))
    return {"data": dataset.name, "warnings": list(dict.fromkeys(warnings)), "results": results}


def _cross_validated(data: Dataset, sources: Sequence[Source]) -> dict[str, Any]:
    """With few groups nothing was held back, and the fair figures are those that training left."""
    cause = f"Every recording to score in {data.name} was trained on"
    try:
        stored = [json.loads((source.folder / CROSS_VALIDATION / FIGURES).read_bytes()) for source in sources]
    except FileNotFoundError:
        raise InputError(f"{cause}, so no score would be fair: give new recordings.") from None
    warnings = [f"{cause}, so this is the cross-validation from training, not a new score."]
    warnings += dict.fromkeys(warning for each in stored for warning in each["warnings"])
    results = [entry for each in stored for entry in each["results"]]
    return {"data": "cross-validation", "warnings": warnings, "results": results}


def _spell_as(data: Dataset, labels: Sequence[str]) -> None:
    known = {loose(label): label for label in labels}
    data.rows = [replace(row, label=known.get(loose(row.label), row.label)) for row in data.rows]


def _unseen_rows(data: Dataset, models: Sequence[Model]) -> tuple[list[Row], list[str]]:
    trained_on = frozenset().union(*(model.trained_on for model in models))
    candidates = [row for row in data.rows if row.split == "test"] or data.rows
    rows = [row for row in candidates if trained_on.isdisjoint(row.fingerprints)]
    warnings = [] if data.grouped else [NO_GROUPS]
    if seen := len(candidates) - len(rows):
        warnings.append(
            f"{seen} of {len(candidates)} recordings were trained on, and are left out of every score."
        )
    if familiar := sum(group_fingerprint(row) in trained_on for row in rows) * data.grouped:
        warnings.append(
            f"{familiar} of {len(rows)} scored rows are from groups that were trained on, which flatters."
        )
    return rows, warnings


def _label_warnings(model: Model, rows: Sequence[Row]) -> list[str]:
    unknown = Counter(row.label for row in rows if row.label not in model.labels)
    if unknown.total() == len(rows):
        raise InputError(
            f"{model.name} knows none of the data's labels (it has {', '.join(model.labels[:5])}): "
            "name the right column with --label-column."
        )
    return [
        f"{model.name} does not know {', '.join(unknown)}: {unknown.total()} rows count as wrong."
    ] * bool(unknown)
