"""The UAF paper's Table 1 on the pig split: `python -m benchmarks.ablations [PART]...`."""

import sys

import numpy as np

from benchmarks.common import Results, fit, rows_of, scores, split
from uaf import Noise
from uaf.data.rows import Row
from uaf.evaluate.cases import score_rows
from uaf.train.recipe import Recipe, read_recipe

VARIANTS = ["waveform", "spectrogram", "concat", "", "gru", "transformer", "attention", "printed"]
SEEDS = range(3)
PAPER_EPOCHS = 25  # about an hour of one core
results = Results("ablations")


def measure(key: str, recipe: Recipe, training: list[Row], test: list[Row], seed: int = 0) -> None:
    if key in results:
        return
    model, seconds = fit(recipe, training, seed)
    entry = scores(model, score_rows(model, test)["audio"]) | {"cpu_seconds": round(seconds)}
    if recipe.network.fusion == "uncertainty" and seed == 0:
        for on in (None, "waveform", "spectrogram"):
            outcomes = score_rows(model, test, Noise(-10, on) if on else None)["audio"]
            weights = [each.result.weights["waveform"] for each in outcomes if each.result.weights]
            entry[f"waveform_weight_{on or 'clean'}"] = round(float(np.mean(weights)), 3)
    results[key] = entry


def compact() -> None:
    for seed in SEEDS:
        for name in (f"compact-{variant}".rstrip("-") for variant in VARIANTS):
            measure(f"{name} seed {seed}", read_recipe(name), *split(rows_of("pigs")), seed)


def paper() -> None:
    recipe = read_recipe("paper").changed({"fit": {"epochs": PAPER_EPOCHS}})
    measure(f"paper, {PAPER_EPOCHS} epochs", recipe, *split(rows_of("pigs")))


def random_split() -> None:
    """The same sizes, but calls of one pig land on both sides."""
    rows, tested = rows_of("pigs"), len(split(rows_of("pigs"))[1])
    shuffled = [rows[index] for index in np.random.default_rng(0).permutation(len(rows))]
    measure("compact, random split", read_recipe("compact"), shuffled[tested:], shuffled[:tested])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (compact, paper, random_split)}
    for name in sys.argv[1:] or parts:
        parts[name]()
