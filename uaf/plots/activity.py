"""Calls per minute over the hours of the day, or over days: sure calls, unsure ones, and minutes recorded."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any, Protocol

from uaf.plots.style import GREY, Figure, axis, figure, plain

_GAP = "rgba(128,128,128,0.18)"
_DAY_MS = 86_400_000
_MOST_DAY_TICKS = 7


class Counts(Protocol):
    seconds: float
    events: Counter[str]
    unsure: Counter[str]


def by_hour(bins: Mapping[int, Counts], colours: Mapping[str, str], names: Mapping[str, str]) -> Figure:
    recorded = [hour for hour in range(24) if hour in bins and bins[hour].seconds]
    edges = zip([-1, *recorded], [*recorded, 24], strict=True)
    gaps = [(before + 0.5, after - 0.5) for before, after in edges if after - before > 1]
    hours = axis("hour of the day", range=[-0.5, 23.5], tick0=0, dtick=3)
    return _figure({hour: bins[hour] for hour in recorded}, colours, names, gaps, hours, 0.85)


def by_day(bins: Mapping[date, Counts], colours: Mapping[str, str], names: Mapping[str, str]) -> Figure:
    recorded, day = sorted(each for each in bins if bins[each].seconds), timedelta(days=1)
    first, last = min(bins) - day, max(bins) + day
    edges = zip([first, *recorded], [*recorded, last], strict=True)
    gaps = [(f"{before} 12:00", f"{after - day} 12:00") for before, after in edges if after - before > day]
    step = _DAY_MS * -(-(last - first).days // _MOST_DAY_TICKS)
    span = [f"{first} 12:00", f"{last - day} 12:00"]
    days = axis(type="date", range=span, tick0=str(min(bins)), dtick=step, tickformat="%e %b<br>%Y")
    return _figure({str(each): bins[each] for each in recorded}, colours, names, gaps, days, 0.85 * _DAY_MS)


def _figure(
    bins: Mapping[Any, Counts],
    colours: Mapping[str, str],
    names: Mapping[str, str],
    gaps: Sequence[tuple[object, object]],
    x: dict[str, Any],
    width: float,
) -> Figure:
    """A label's traces have its name as `meta`. Zeros are left out, so the size follows the events."""
    traces: dict[tuple[str, str], dict[str, Any]] = {}
    bar = {"type": "bar", "width": width}
    for place, counts in bins.items():
        for row, some in (("y", counts.events - counts.unsure), ("y2", +counts.unsure)):
            for label, count in some.items():
                trace = traces.setdefault((label, row), {"x": [], "y": [], "customdata": []})
                trace["x"].append(place)
                trace["y"].append(float(f"{60 * count / counts.seconds:.4g}"))
                trace["customdata"].append(count)
    data = [
        bar
        | trace
        | {"yaxis": row, "meta": label, "name": plain(names[label]), "marker": {"color": colours[label]}}
        | {"hovertemplate": "%{fullData.name}<br>%{y} a minute (%{customdata} in all)<extra></extra>"}
        for (label, row), trace in sorted(traces.items())
    ]
    minutes = [round(counts.seconds / 60, 2) for counts in bins.values()]
    recorded = {"x": list(bins), "y": minutes, "yaxis": "y3", "marker": {"color": GREY}}
    data.append(bar | recorded | {"hovertemplate": "%{y} minutes<extra></extra>"})
    rows = {
        "yaxis": ("Sure calls per minute", (0.53, 0.95)),
        "yaxis2": ("Unsure calls per minute", (0.24, 0.44)),
        "yaxis3": ("Minutes recorded", (0, 0.15)),
    }
    title = {
        "xref": "paper",
        "yref": "paper",
        "x": 0,
        "xanchor": "left",
        "yanchor": "bottom",
        "showarrow": False,
    }
    band = {"type": "rect", "yref": "paper", "y0": 0, "y1": 0.95, "fillcolor": _GAP, "line": {"width": 0}}
    return figure(
        data,
        430,
        barmode="stack",
        showlegend=False,
        dragmode=False,
        margin={"l": 40, "r": 16, "t": 10, "b": 40},
        xaxis=x | {"anchor": "y3", "showgrid": False},
        shapes=[band | {"x0": start, "x1": end, "layer": "below"} for start, end in gaps],
        annotations=[title | {"text": text, "y": domain[1]} for text, domain in rows.values()],
        **{
            name: axis(domain=domain, rangemode="nonnegative", zeroline=True)
            for name, (_, domain) in rows.items()
        },
    )
