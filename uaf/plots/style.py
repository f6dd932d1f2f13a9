"""The look that every figure shares. Backgrounds are clear, so one figure suits light and dark pages."""

import html
from collections.abc import Sequence
from typing import Any

Figure = dict[str, Any]

# Okabe and Ito's colours, made for colour-blind readers, then others far from them and from each other.
# Text names the label too.
LABEL_COLOURS = (
    "#0072B2 #E69F00 #009E73 #CC79A7 #56B4E9 #D55E00 #80601E #A27EF5 #9C2A8C #86B81E #B0222E #1ED6CE "
    "#D6D07A #26762A #F8A39C #948A16 #66E284 #F494F4"
).split()
STREAM_COLOURS = ["#5470D6", "#C5CDF2", "#7D8CA3", "#3B3F8F", "#9FB4C7", "#E3E6F7"]  # unlike any label's
GREY, GRID = "#8E949B", "rgba(128,128,128,0.22)"


def label_colours(labels: Sequence[str]) -> dict[str, str]:
    """A label's colour depends on the model alone, never on the recording."""
    return {label: LABEL_COLOURS[index % len(LABEL_COLOURS)] for index, label in enumerate(labels)}


def stream_colours(streams: Sequence[str]) -> dict[str, str]:
    return dict(zip(streams, STREAM_COLOURS, strict=False))


def plain(text: str) -> str:
    """Users' text, safe from plotly's tags and templates."""
    return html.escape(text, quote=False).replace("%{", "%&#123;")


def axis(title: str = "", /, **settings: Any) -> dict[str, Any]:
    return {"title": {"text": title}, "gridcolor": GRID, "zeroline": False, "automargin": True, **settings}


def figure(data: list[dict[str, Any]], height: int, **layout: Any) -> Figure:
    base = {
        "height": height,
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "margin": {"l": 50, "r": 10, "t": 10, "b": 40},
        "font": {"family": "system-ui, sans-serif", "size": 12},
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
        "colorway": LABEL_COLOURS,
    }
    return {"data": data, "layout": base | layout}
