"""The report's figures, each from the figures that `evaluate` writes as JSON."""

from typing import Any

import numpy as np

from uaf.plots.style import GREY, Figure, axis, figure, plain

Entry = dict[str, Any]
_SHARE = {"range": [0, 1.02], "tickformat": ".0%"}
_LINE = {"type": "scatter", "mode": "lines+markers"}


def confusion(entry: Entry) -> Figure:
    names = [plain(label) for label in entry["confusion"]["labels"]]
    counts = np.array(entry["confusion"]["counts"])
    heatmap = {
        "type": "heatmap",
        "x": [*names, "(no call)"],
        "y": names,
        "z": (counts / counts.sum(axis=1, keepdims=True).clip(1)).round(3).tolist(),
        "text": [[count or "" for count in row] for row in counts.tolist()],
        "texttemplate": "%{text}",
        "hovertemplate": "%{y} taken for %{x}: %{z:.0%}<extra></extra>",
        "colorscale": [[0, "#F5F8FB"], [1, "#08519C"]],
        "zmin": 0,
        "zmax": 1,
        "showscale": False,
    }
    across, down = axis("Guess", type="category"), axis("Truth", type="category", autorange="reversed")
    return figure([heatmap], min(220 + 24 * len(names), 1200), xaxis=across, yaxis=down)


def reliability(entry: Entry) -> Figure:
    bins = entry["reliability"]
    ideal = {
        "type": "scatter",
        "mode": "lines",
        "x": [0, 1],
        "y": [0, 1],
        "name": "Perfect",
        "line": {"color": GREY, "dash": "dot"},
    }
    measured = _LINE | {
        "x": [each["confidence"] for each in bins],
        "y": [each["accuracy"] for each in bins],
        "text": [f"{each['count']} cases" for each in bins],
        "name": "Measured",
    }
    return figure(
        [measured, ideal], 320, xaxis=axis("Confidence", **_SHARE), yaxis=axis("Accuracy", **_SHARE)
    )


def _boxes(quantiles: dict[str, list[float]]) -> dict[str, Any]:
    names = ("lowerfence", "q1", "median", "q3", "upperfence")
    parts = {name: [each[index] for each in quantiles.values()] for index, name in enumerate(names)}
    return {"type": "box", "x": [plain(name) for name in quantiles], **parts}


def uncertainty(entry: Entry) -> Figure:
    return figure(
        [_boxes(entry["uncertainty"]["quantiles"])], 320, yaxis=axis("σ"), xaxis=axis(type="category")
    )


def confidence_by_class(entry: Entry) -> Figure:
    boxes = _boxes({each["label"]: each["confidence_quantiles"] for each in entry["classes"]})
    return figure([boxes], 360, yaxis=axis("Confidence", **_SHARE), xaxis=axis(type="category"))


def coverage(entry: Entry) -> Figure:
    points = entry["coverage"]
    curve = _LINE | {"x": [each["coverage"] for each in points], "y": [each["accuracy"] for each in points]}
    across = axis("Share of cases answered, most confident first", **_SHARE)
    return figure([curve], 320, xaxis=across, yaxis=axis("Accuracy", **_SHARE))


def _against_noise(entry: Entry, title: str, measure: str) -> Figure:
    traces = [
        _LINE
        | {
            "name": f"Noise on {target}",
            "x": ["clean" if each["snr_db"] is None else f"{each['snr_db']} dB" for each in points],
            "y": [each[measure] for each in points],
        }
        for target, points in entry["noise"].items()
        if measure in points[0]
    ]
    return figure(
        traces, 320, xaxis=axis("SNR", type="category"), yaxis=axis(title, **_SHARE), showlegend=True
    )


def figures_of(entry: Entry) -> dict[str, Figure]:
    """Every figure that the entry has data for, by its heading."""
    found = {
        "Confusion matrix": confusion(entry),
        "Reliability diagram": reliability(entry),
        "Uncertainty of right and wrong answers": uncertainty(entry),
        "Confidence by class": confidence_by_class(entry),
        "Accuracy against coverage": coverage(entry),
        "Accuracy against noise": _against_noise(entry, "Accuracy", "accuracy"),
        "Weights against noise": _against_noise(entry, "Weight of the noisy stream", "weight"),
    }
    return {title: each for title, each in found.items() if each["data"]}
