"""Tell a model's results from people's labels. Both are tables of files, times and labels."""

import re
from collections.abc import Iterable

from uaf.data.parquet import holds_media
from uaf.data.rows import listed, loose
from uaf.data.table import SCORE, Table
from uaf.predict.coverage import REASONS, span_name

PREDICTIONS = (
    "a model's predictions are not labels; once they are checked, give the table itself as DATA, or list it "
    "in a manifest"
)
NOT_JUDGED = "it marks sound that a model did not judge, not a call"
_SPAN_NAMES = {loose(span_name(reason)) for reason in REASONS}
_SCORES = re.compile("confidence|probability|^prob$|^score")


def is_predictions(table: Table) -> bool:
    """By its scores from 0 to 1. People rate their confidence in words or whole numbers."""
    for name in filter(_SCORES.search, table.keys):
        scores = set(table.column(name)) - {"", "0", "1"}
        if 2 * sum(bool(SCORE.fullmatch(cell)) for cell in scores) > len(scores):
            return not holds_media(table)
    if table.audacity:
        return is_our_output(table)
    return "confidence" in table.keys and (not table.rows or {"model", "status"} <= set(table.keys))


def is_our_output(table: Table) -> bool:
    """`uaf predict --out` leaves a journal."""
    return table.path.with_name(f".{table.path.name}.journal").exists()


def is_not_judged(label: str, status: str | None) -> bool:
    """Whether a row of our own exports stands for such sound. One that was given a label no longer does."""
    return loose(label) in _SPAN_NAMES if label else status in REASONS


def unchecked(tables: Iterable[Table]) -> str:
    return (
        f"The labels in {listed(table.name for table in tables)} are a model's predictions. Unless they were "
        "checked, a score shows only agreement with that model."
    )
