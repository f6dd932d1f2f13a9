"""Which events to hear first."""

from typing import Literal

import numpy as np
import torch

from uaf.data.surveyed import Survey
from uaf.survey.events import Event, EventTable, Indices, chances, possible_miss, ranks
from uaf.survey.variety import embed_events, most_varied

Order = Literal["teach", "surest", "random", "skipped"]
_HEARD, _VARIED = 400, 50
_WORTH_IF_SURE = 0.97


def ordered(table: EventTable, order: Order) -> Indices:
    """The order `teach` comes after the `most_teaching`."""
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


def most_teaching(survey: Survey, table: EventTable) -> list[Event]:
    """The calls that best stand for a random few hundred, as at a new site doubt says little.

    Up to half of those can be possible misses, or a kind of call that is never found would never be taught.
    """

    def chance(event: Event) -> float:
        return float(chances(event.recording, [event.start])[0])

    events = [table[index] for index in np.argsort(table.chance)[:_HEARD]]
    misses = sorted(filter(None, map(possible_miss, survey.files)), key=chance)
    misses = misses[: min(len(events), _HEARD // 2) or None]
    drawn = sorted(events + misses, key=chance)[:_HEARD]
    if not (embeddings := embed_events(survey, drawn)):
        return []
    heard = [drawn[index] for index in embeddings]
    worth = np.where([each.status == "ok" for each in heard], _WORTH_IF_SURE, 1)
    kinds = np.array([(survey.by_id[each.recording].site, each.label or "") for each in heard]).T
    return [heard[index] for index in most_varied(torch.stack([*embeddings.values()]), worth, kinds, _VARIED)]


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
