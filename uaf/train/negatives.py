"""What a model must not take for its own labels: other sounds, and other species."""

import re
from collections.abc import Sequence
from dataclasses import replace

from uaf.data import Dataset, read_data
from uaf.data.audit import audit, loose, refuse_problems
from uaf.data.rows import Row, listed
from uaf.progress import say
from uaf.signal.files import FileName
from uaf.train.recipe import Recipe

_OF_SPECIES = re.compile("bird|species", re.IGNORECASE)


def read_negatives(sources: Sequence[FileName], own: Dataset, recipe: Recipe, skip_bad: bool) -> Dataset:
    """The audited rows that the recipe can use."""
    negatives, ignored = Dataset(""), {*recipe.species.ignore, *(recipe.gate.ignore if recipe.gate else ())}
    for source in sources:
        data = audit(read_data(source, any_sounds=True))
        refuse_problems(data, skip_bad)
        named = _OF_SPECIES.search(data.name) is not None
        species = {label for label in data.labels if named or _OF_SPECIES.search(label)}
        species |= {*data.scientific, *recipe.species.others}
        rows = [
            replace(row, other_species=row.label in species) for row in data.rows if row.label not in ignored
        ]
        negatives.add(data.with_rows(rows))
    if recipe.network.scores_species:
        return negatives.with_rows(_for_species(negatives, own))
    if any(not row.audio for row in negatives.rows):
        say("Note: this recipe learns nothing from the negatives' photos, as the recipe 'species' does.")
    return negatives.with_rows(row for row in negatives.rows if row.audio)


def _for_species(negatives: Dataset, own: Dataset) -> list[Row]:
    names = {loose(name) for name in (*own.labels, *own.scientific.values())}
    ours = {
        label
        for label in negatives.labels
        if {loose(label), loose(negatives.scientific.get(label, label))} & names
    }
    if ours:
        say(f"Note: the negatives' {listed(sorted(ours))} are among your own species, and are left out.")
    rows = [row for row in negatives.rows if row.label not in ours]
    for species, kind in ((True, "other species"), (False, "other sounds or things")):
        if labels := sorted({row.label for row in rows if row.other_species == species}):
            say(f"Negatives that count as {kind}: {listed(labels)}.")
    return rows
