"""Each label's precision and recall, as measured by a review."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from uaf.data.answers import Answer, Key
from uaf.data.surveyed import Survey
from uaf.survey.events import chance_of, events_of

_Z = 1.96


@dataclass
class Share:
    hits: int = 0
    count: int = 0

    def add(self, hit: bool) -> None:
        self.hits, self.count = self.hits + hit, self.count + 1

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        centre, scale = self.hits + _Z**2 / 2, self.count + _Z**2
        margin = _Z * math.sqrt(self.hits * (self.count - self.hits) / self.count + _Z**2 / 4)
        return max((centre - margin) / scale, 0), min((centre + margin) / scale, 1)


@dataclass
class LabelScores:
    ok: Share = field(default_factory=Share)  # of the reviewed `ok` events with this label, the right ones
    unsure: Share = field(default_factory=Share)
    at_random: Share = field(default_factory=Share)  # like `ok`, of only those that were picked at random
    recall: Share = field(default_factory=Share)  # of its calls in whole minutes, those that were given it
    confirmed: int = 0  # calls that a person gave this label

    @property
    def rejected(self) -> int:
        return sum(share.count - share.hits for share in (self.ok, self.unsure))


def score_labels(survey: Survey, answers: Mapping[Key, Answer]) -> dict[str, LabelScores]:
    """Only answers about the survey's present events count: those of a file that has grown may differ."""
    scores: dict[str, LabelScores] = defaultdict(LabelScores)
    by_file = defaultdict(list)
    # How far each label's random order was followed. It passes over events that had an answer already, and
    # the sample would be biased without them.
    reached: dict[str | None, float] = defaultdict(float)
    for answer in answers.values():
        by_file[answer.recording].append(answer)
        if answer.at_random:
            reached[answer.predicted] = max(reached[answer.predicted], chance_of(answer))
    for id in by_file.keys() & survey.by_id.keys():
        events = {event.key: event for event in events_of(survey.by_id[id], -math.inf, math.inf)}
        minutes = [each for each in by_file[id] if each.kind == "minute"]
        for answer in by_file[id]:
            event = events.get(answer.key) if answer.kind != "skipped" else None
            heard = any(minute.start <= answer.start < minute.end for minute in minutes)
            right = bool(event and answer.label == event.label)
            if event and event.label:
                own = scores[event.label]
                (own.ok if event.status == "ok" else own.unsure).add(right)
                if event.status == "ok" and (heard or chance_of(answer) <= reached[event.label]):
                    own.at_random.add(right)
            if answer.label:
                scores[answer.label].confirmed += 1
                if heard and (event or answer.kind == "missed"):
                    scores[answer.label].recall.add(right)
    return dict(sorted(scores.items()))
