"""The text that travels with a trained model: its wording, its credits and its licence."""

import re
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches

from uaf.checkpoint.config import About, Wording
from uaf.errors import InputError
from uaf.progress import say

_UNRESTRICTED = re.compile(r"cc[ -]?0.*|public domain|pd|mit|apache.*|bsd.*")


def check_wording(about: About, labels: Sequence[str]) -> None:
    """A recipe may word more labels than the data have, but not one that looks like a slip."""
    unworded = {label.casefold(): label for label in labels if label not in about.wording}
    strays = [label for label in about.wording if label not in labels]
    for stray in strays:
        if near := get_close_matches(stray.casefold(), unworded, 1, 0.75):
            raise InputError(
                f"The recipe has wording for '{stray}', but the data's label is '{unworded[near[0]]}'."
            )
    if strays:
        say(f"The recipe's wording for {', '.join(strays)} is not used: the data have no such label.")


def describe_model(
    about: About,
    labels: Sequence[str],
    scientific: Mapping[str, str],
    licences: Collection[str],
    base: About | None,
) -> About:
    """`licences` are those of the data, and `base` is about a model that was fine-tuned."""
    wording = {label: about.wording.get(label, Wording()) for label in labels}
    for label in wording.keys() & scientific.keys():
        wording[label] = wording[label].model_copy(update={"scientific": scientific[label]})
    licence = strictest_licence(about.licence, [*licences, *([base.licence] if base else [])])
    if licence != about.licence:
        say(f"The card's licence is {licence}, not {about.licence}, to honour what the model trained on.")
    return About.model_validate(
        about.model_dump()
        | {
            "wording": {label: each for label, each in wording.items() if each != Wording()},
            "credits": tuple(dict.fromkeys([*about.credits, *(base.credits if base else ())])),
            "licence": licence,
        }
    )


def strictest_licence(own: str, inherited: Collection[str]) -> str:
    """The model's own licence, with every Creative Commons term of the others. `other` stays as it is."""
    needed = set().union(*map(_terms, inherited))
    if own == "other" or needed <= _terms(own):
        return own
    return "-".join(["cc-by", *sorted(needed | _terms(own)), "4.0"])


def _terms(licence: str) -> set[str]:
    """Terms that cannot be read count as non-commercial."""
    name = licence.strip().casefold()
    words = set(re.findall("[a-z]+", name))
    if {"cc", "by"} <= words:
        return words & {"nc", "sa"}
    return set() if _UNRESTRICTED.fullmatch(name) else {"nc"}
