"""`report.html`, which needs no other file and no network, and the tables beside it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from datetime import date, datetime
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import jinja2
import numpy as np
from plotly.offline import get_plotlyjs

from uaf.data.answers import Answer, AnswerLog, Key
from uaf.data.surveyed import Survey, SurveyedFile, replace_file
from uaf.errors import InputError
from uaf.plots.activity import by_day, by_hour
from uaf.plots.style import label_colours
from uaf.survey.clock import Clock
from uaf.survey.events import EventTable
from uaf.survey.excerpts import KEPT, kept_excerpt, kept_path
from uaf.survey.hours import Hours, Tally, count_hours, time_in
from uaf.survey.order import worth_hearing
from uaf.survey.scores import score_labels
from uaf.survey.tables import write_tables

REPORT = "report.html"
_EXCERPTS = {
    True: (4, 96),
    False: (2, 12),
}  # of `ok` and of unsure events: at most so many of a label, in all
_MOST_TRIED = 5_000
_MOST_LISTED_FILES = 200
Bin = TypeVar("Bin")


def write_outputs(survey: Survey) -> Path:
    hours, answers = count_hours(survey), AnswerLog(survey.folder).standing()
    write_tables(survey, hours, answers)
    sites = _summed(hours, lambda site, hour: site)
    total = _summed(hours, lambda site, hour: "")[""]
    names = {label: display_name(survey, label) for label in survey.labels}
    colours = label_colours(sorted(total.events, key=survey.labels.index))
    by_site: dict[str, Hours] = {site: {} for site in sites}
    for key, tally in hours.items():
        by_site[key[0]][key] = tally
    places = {"All sites": hours} if len(sites) > 1 else {}
    table = EventTable(survey)
    heard = {ok: list(islice(_excerpts(survey, table, answers, ok), _EXCERPTS[ok][1])) for ok in _EXCERPTS}
    troubled = [file for file in survey.files if file.unjudged or file.messages]
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    page = environment.get_template(REPORT).render(
        survey=survey,
        clock=_clock_name(survey),
        days=sorted({hour[:10] for _, hour in hours if hour}),
        total=total,
        sites=sites,
        files=Counter(file.site for file in survey.files),
        labels=_label_rows(survey, table, total, hours),
        names=names,
        colours=colours,
        charts=[_charts(name, some, colours, names) for name, some in [*places.items(), *by_site.items()]],
        scores=score_labels(survey, answers),
        minutes_heard=sum(each.end - each.start for each in answers.values() if each.kind == "minute") / 60,
        heard=heard,
        troubled=troubled[:_MOST_LISTED_FILES],
        more_troubled=len(troubled[_MOST_LISTED_FILES:]),
        plotly=get_plotlyjs(),
    )
    replace_file(survey.folder / REPORT, page)
    used = {kept_path(survey, each["event"]) for some in heard.values() for each in some}
    for path in set((survey.folder / KEPT).glob("[!.]*.json")) - used:
        path.unlink(missing_ok=True)
    return survey.folder / REPORT


def display_name(survey: Survey, label: str) -> str:
    return str(survey.wording.get(label, {}).get("display", label))


def moment(survey: Survey, file: SurveyedFile, seconds: float) -> str:
    """Where and when, for a person to read."""
    time = time_in(file, seconds, Clock(**survey.clock).zone)
    within = f"{file.name} at {int(seconds // 60)}:{int(seconds % 60):02}"
    return " · ".join([file.site, *([f"{time:%Y-%m-%d %H:%M:%S}"] if time else []), within])


def _summed(hours: Hours, bin_of: Callable[[str, str], Bin]) -> dict[Bin, Tally]:
    sums: dict[Bin, Tally] = defaultdict(Tally)
    for (site, hour), tally in hours.items():
        sums[bin_of(site, hour)].add(tally)
    return dict(sums)


def _charts(name: str, hours: Hours, colours: Mapping[str, str], names: Mapping[str, str]) -> dict[str, Any]:
    if not (timed := {key: tally for key, tally in hours.items() if key[1]}):
        return {"site": name, "figures": []}
    of_day = _summed(timed, lambda site, hour: int(hour[11:13]))
    days = _summed(timed, lambda site, hour: date.fromisoformat(hour[:10]))
    return {"site": name, "figures": [by_hour(of_day, colours, names), by_day(days, colours, names)]}


def _clock_name(survey: Survey) -> str:
    if zone := Clock(**survey.clock).zone:
        return str(zone)
    zones = {datetime.fromisoformat(file.time).tzname() for file in survey.files if file.time}
    return "the recorders' own" + (f", {zone_name}" if len(zones) == 1 and (zone_name := zones.pop()) else "")


def _label_rows(survey: Survey, table: EventTable, total: Tally, hours: Hours) -> list[dict[str, Any]]:
    """Each label that has an event, the commonest first. Sites and days are those of its `ok` events."""
    best = np.zeros(len(survey.labels))
    np.maximum.at(best, table.label, table.confidence)
    sure = defaultdict(list)
    for key, tally in hours.items():
        for label in tally.events - tally.unsure:
            sure[label].append(key)
    rows = [
        {
            "label": label,
            "scientific": survey.wording.get(label, {}).get("scientific"),
            "sure": total.events[label] - total.unsure[label],
            "unsure": total.unsure[label],
            "best": best[number],
            "sites": sorted({site for site, _ in sure[label]}),
            "days": sorted({hour[:10] for _, hour in sure[label] if hour}),
        }
        for number, label in enumerate(survey.labels)
        if total.events[label]
    ]
    return sorted(rows, key=lambda row: (-row["sure"], -row["unsure"]))


def _excerpts(
    survey: Survey, table: EventTable, answers: Mapping[Key, Answer], ok: bool
) -> Iterator[dict[str, Any]]:
    """Without the events that a review found wrong, and those whose file is gone."""
    taken: Counter[int] = Counter()
    gone: set[int] = set()
    for index in worth_hearing(table, ok)[:_MOST_TRIED]:
        if taken[table.label[index]] >= _EXCERPTS[ok][0]:
            continue
        event = table[index]
        answer = answers.get(event.key)
        if answer and answer.kind != "skipped" and answer.label != event.label:
            continue
        if table.file[index] in gone and not kept_path(survey, event).exists():
            continue
        try:
            excerpt = kept_excerpt(survey, event)
        except InputError:
            gone.add(table.file[index])
            continue
        taken[table.label[index]] += 1
        where = moment(survey, survey.by_id[event.recording], event.start)
        yield excerpt | {"event": event, "where": where, "confirmed": bool(answer and answer.label)}
