"""What the review page asks for, as JSON in and JSON out."""

import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, Literal

from pydantic import BaseModel, FiniteFloat, ValidationError

from uaf.errors import InputError
from uaf.plots.spectrogram import pitch_marks
from uaf.predict.result import MOST_LABELS
from uaf.predict.writer import one_line
from uaf.survey.events import Event
from uaf.survey.excerpts import CONTEXT_S, Excerpt
from uaf.survey.order import Order
from uaf.survey.report import display_name, moment
from uaf.survey.review import MINUTE_S, Minute, Review

View = dict[str, Any]
_AHEAD = 4  # calls that the page loads before they are due
_LABELS_WITH_BUTTONS = 24


class Span(BaseModel):
    recording: str = ""
    start: FiniteFloat = 0
    end: FiniteFloat = 0
    label: str | None = None  # an event's own


class Query(BaseModel):
    """The reply is the page's next state: the calls that `order` and `only` give, or else a minute."""

    order: Order | Literal["minutes"] = "teach"
    only: str | None = None
    action: Literal["show", "call", "not_a_call", "skipped", "missed", "withdrawn", "minute", "undo"] = "show"
    span: Span = Span()
    minute: Span | None = None
    label: str | None = None
    at_random: bool = False
    row_s: Literal[5, 10] = 10  # of a minute's pictures


class Requests:
    def __init__(self, review: Review) -> None:
        self.review, self.survey, self._lock = review, review.survey, threading.Lock()

    def handlers(self) -> dict[str, Callable[[bytes], View]]:
        def parsed(handle: Callable[[Query], View]) -> Callable[[bytes], View]:
            def handler(body: bytes) -> View:
                try:
                    return handle(Query.model_validate_json(body))
                except ValidationError:
                    raise InputError("The request is not one of this page's: reload it.") from None

            return handler

        return {each.__name__: parsed(each) for each in (self.setup, self.step, self.excerpt)}

    def setup(self, query: Query) -> View:
        with self._lock:
            labels, known = self.review.labels(), set(self.survey.labels)
        found = {self.survey.labels[number] for number in set(self.review.table.label.tolist())}
        buttons = min(len(labels if len(known) <= MOST_LABELS else found), _LABELS_WITH_BUTTONS)
        return {
            "name": one_line(self.survey.folder.name),
            "pitches": pitch_marks(self.survey.sample_rate),
            "labels": [
                {"label": label, "name": display_name(self.survey, label), "found": label in found}
                | {"button": place < buttons or label not in known}
                for place, label in enumerate(labels)
            ],
        }

    def step(self, query: Query) -> View:
        with self._lock:
            view = self._undo() if query.action == "undo" else self._act(query)
            if query.order == "minutes" or "minute" in view:
                stay = query.minute and query.action != "minute" and self._minute(query.minute)
                minute = view.get("minute") or stay or self.review.next_minute()
                view["minute"] = minute and self._minute_view(minute)
            else:
                view["calls"] = list(map(self._placed, self.review.calls(_AHEAD, query.order, query.only)))
            answers = self.review.log.standing().values()
            kinds = Counter(each.kind for each in answers if each.predicted or each.kind != "not_a_call")
            missing = [one_line(each) for each in self.review.missing.values()]
        return view | {
            "counts": kinds,
            "total": len(self.review.table),
            "missing": missing[:1],
            "gone": len(missing),
        }

    def excerpt(self, query: Query) -> View:
        """A call with its context in one picture, or a minute in several."""
        span, context = query.span, CONTEXT_S * (query.order != "minutes")
        end = min(span.end, span.start + MINUTE_S)
        whole = Excerpt.read(self.survey, span.recording, span.start - context, end + context)
        size = len(whole.samples) if context else query.row_s * whole.rate
        rows = (
            replace(
                whole, start=whole.start + first / whole.rate, samples=whole.samples[first : first + size]
            )
            for first in range(0, len(whole.samples), size)
        )
        return {"start": whole.start, "sound": whole.sound(), "rows": [row.picture() for row in rows]}

    def _act(self, query: Query) -> View:
        review, span, at_random = self.review, query.span, query.at_random
        if query.action == "call":
            review.answer(self._event(span), query.label, at_random)
        elif query.action == "not_a_call":
            review.not_a_call(self._event(span), at_random)
        elif query.action == "skipped":
            review.skip(self._event(span))
        elif query.action == "missed":
            review.mark_missed(self._minute(query.minute), span.start, span.end, query.label or "")
        elif query.action == "withdrawn":
            for mark in review.missed_in(self._minute(query.minute)):
                if (mark.start, mark.end) == (span.start, span.end):
                    review.withdraw(mark)
        elif query.action == "minute":
            review.finish(self._minute(query.minute))
        if query.action == "show" or not (step := review.log.last_step()):
            return {}
        return {"saved": {"kind": step[-1].kind, "label": step[-1].label}}

    def _undo(self) -> View:
        """With the call or the minute that was taken back, to be shown again."""
        if not (step := self.review.undo()):
            raise InputError("There is nothing to undo.")
        last, view = step[-1], dict[str, Any](undone={"kind": step[-1].kind, "label": step[-1].label})
        if last.kind == "minute":
            view["minute"] = Minute(last.recording, last.start, last.end)
        elif event := self.review.event_of(last):
            view["again"] = self._placed(event) | {"at_random": last.at_random}
        return view

    def _event(self, span: Span) -> Event:
        if not (event := self.review.event_at(span.recording, span.start, span.end, span.label)):
            raise InputError("That call is not in this survey: reload the page.")
        return event

    def _minute(self, span: Span | None) -> Minute:
        if not span or span.recording not in self.survey.by_id:
            raise InputError("That minute is not in this survey: reload the page.")
        return Minute(span.recording, span.start, span.end)

    def _placed(self, item: Event | Minute) -> View:
        return asdict(item) | {
            "where": one_line(moment(self.survey, self.survey.by_id[item.recording], item.start))
        }

    def _minute_view(self, minute: Minute) -> View:
        answers = self.review.log.standing()
        found = [
            asdict(event)
            | ({"kind": said.kind, "said": said.label} if (said := answers.get(event.key)) else {})
            for event in self.review.events_in(minute)
        ]
        missed = [
            {"recording": each.recording, "start": each.start, "end": each.end}
            | {"kind": each.kind, "said": each.label}
            for each in self.review.missed_in(minute)
        ]
        return self._placed(minute) | {"boxes": [*found, *missed]}
