"""Splits that keep every group whole and balance the labels."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

from uaf.data.rows import Row

GROUPS_FOR_A_TEST_SPLIT = 25  # with fewer, a test split would be a handful of animals: cross-validate instead
_TEST_PARTS = 6


def group_folds(rows: Sequence[Row], count: int, seed: int = 0) -> list[list[int]]:
    """The indices that each fold holds out. There are fewer folds where there are fewer groups."""
    strata = [f"{row.label} {row.audio is None}" for row in rows]
    groups = [row.group for row in rows]
    count = min(count, len(set(groups)))
    if count < 2:
        return []
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    if np.unique(strata, return_counts=True)[1].max() < count:
        splitter = GroupKFold(count)
    with warnings.catch_warnings(action="ignore"):  # about rare labels, which the audit has named
        folds = [held.tolist() for _, held in splitter.split(strata, strata, groups)]
    return [held for held in folds if 0 < len(held) < len(rows)]


def development_rows(rows: Sequence[Row]) -> list[Row]:
    """All but the test split: the given one, or else a sixth of the groups if there are many.

    The choice ignores the training seed, so that models of several seeds share one test split.
    """
    if any(row.split for row in rows):
        return [row for row in rows if row.split != "test"]
    if len({row.group for row in rows}) < GROUPS_FOR_A_TEST_SPLIT:
        return list(rows)
    for held in map(set, group_folds(rows, _TEST_PARTS)):
        rest = [row for index, row in enumerate(rows) if index not in held]
        if {row.label for row in rest} == {row.label for row in rows}:
            return rest
    return list(rows)


def validation_fold(rows: Sequence[Row]) -> list[int]:
    """The given validation split if its groups are its own, or else a fifth of the groups."""
    held = [index for index, row in enumerate(rows) if row.split == "validation"]
    trained = {row.group for row in rows if row.split != "validation"}
    if held and trained and not trained & {rows[index].group for index in held}:
        return held
    return next(iter(group_folds(rows, 5)), [])
