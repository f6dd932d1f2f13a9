"""Which events to hear first."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Literal

import numpy as np
import torch

from uaf.data.answers import Answer, Key
from uaf.data.surveyed import Survey
from uaf.survey.events import Event, EventTable, Indices, chance_of, possible_miss, ranks
from uaf.survey.variety import CallSelector, embed_events

Order = Literal["teach", "surest", "random", "skipped"]
_DRAWN, _SELECTED = 400, 100
_WORTH_IF_SURE = 0.97


def ordered(table: EventTable, order: Order) -> Indices:
    """The order `teach` comes after the calls of `MostTeaching`."""
    if order == "teach":
        return _in_turns(table)
    if order == "surest":
        return np.lexsort((table.chance, -table.confidence))
    return np.argsort(table.chance)


def worth_hearing(table: EventTable, ok: bool) -> Indices:
    """The surest of each label in turn, the rarest label first, from as many sites and files as there are."""
    doubt, chosen = -table.confidence, table.ok == ok
    kind = table.label * 2 + table.ok
    in_file = ranks(_pairs(kind, table.file), doubt)
    turn = ranks(kind, ranks(_pairs(kind, table.site), in_file, doubt), in_file, doubt)
    order = np.lexsort((table.label, np.bincount(kind)[kind], turn))
    return order[chosen[order]]


class MostTeaching:
    """Of a random few hundred calls, those to hear next. At a new site the model's own doubt says little.

    Up to half can be possible misses, or a kind of call that is never found would never be taught.
    """

    def __init__(self, survey: Survey, table: EventTable) -> None:
        events = [table[index] for index in np.argsort(table.chance)[:_DRAWN]]
        misses = sorted(filter(None, map(possible_miss, survey.files)), key=chance_of)
        drawn = sorted(events + misses[: min(len(events), _DRAWN // 2) or None], key=chance_of)[:_DRAWN]
        embeddings = embed_events(survey, drawn)
        self._events = [drawn[index] for index in embeddings]
        if embeddings:
            worth = np.where([each.status == "ok" for each in self._events], _WORTH_IF_SURE, 1)
            sites = np.array([survey.by_id[each.recording].site for each in self._events])
            self._selector = CallSelector(torch.stack([*embeddings.values()]), worth, sites)

    def after(self, answers: Mapping[Key, Answer]) -> Iterator[Event]:
        heard = {row: answers[each.key] for row, each in enumerate(self._events) if each.key in answers}
        if (left := min(_SELECTED, len(self._events)) - len(heard)) > 0:
            labels = {row: each.label or "" for row, each in heard.items() if each.kind != "skipped"}
            yield from (self._events[row] for row in islice(self._selector.next_rows([*heard], labels), left))


def _in_turns(table: EventTable) -> Indices:
    """Sites take turns, and so do the labels at each. Of a label's events, two in three are its least sure,
    from different files, and one is drawn at random: a model is also wrong where it is sure.
    """
    cell = _pairs(table.site, table.label)
    in_file = ranks(_pairs(table.label, table.file), table.ok, table.confidence)
    doubtful = ranks(cell, table.ok, in_file, table.confidence)
    turn = ranks(cell, np.minimum(doubtful * 1.5, ranks(cell, table.chance) * 3 + 2))
    return np.lexsort((table.confidence, ranks(table.site, turn, table.ok, table.confidence)))


def _pairs(first: Indices, second: Indices) -> Indices:
    return first * (second.max(initial=0) + 1) + second
