"""The bird paper's systems and ours on the bird split: `python -m benchmarks.birds [SYSTEM]...`."""

import os
import sys
from dataclasses import replace

import uaf
from benchmarks.common import CACHE, Results, birdnet_file, fit, rows_of, scores, split
from uaf.checkpoint.locate import locate
from uaf.evaluate.cases import by_inputs, encode, judge
from uaf.predict.model import Model, open_source
from uaf.train.recipe import read_recipe, recipe_names

SYSTEMS = [
    "garden-birds",
    *(name for name in recipe_names() if name.startswith("bird-")),
    "birdnet",
    "whisper",
]
SHOWN = ("accuracy", "macro_precision", "balanced_accuracy", "macro_f1", "macro_auc", "cases")
NOISY_SOUND, NOISY_PHOTO = uaf.Noise(-10, "audio"), uaf.Noise(-10, "photo")


def measure(model: Model) -> dict[str, object]:
    """Every kind of input, clean and with each input at -10 dB. Sound alone is the missing-photo case."""
    test, targets, entry = split(rows_of("birds"))[1], model.encoder.noise_targets(), {}
    clean = encode(model, test)
    conditions = {"clean": clean}
    noises = [NOISY_SOUND] * ("audio" in targets) + [NOISY_PHOTO] * (
        model.config.network.fusion in ("uncertainty", "decision") and "photo" in targets
    )
    noisy = encode(model, test, *noises) if noises else []
    for noise in noises:
        conditions[f"noisy {noise.on}"] = [
            replace(case, evidence=case.evidence.taking(targets[noise.on], other.evidence))
            for case, other in zip(clean, noisy, strict=True)
            if noise.on in case.inputs
        ]
    for condition, cases in conditions.items():
        for inputs, outcomes in by_inputs(list(judge(model, cases))).items():
            found = {name: value for name, value in scores(model, outcomes).items() if name in SHOWN}
            if inputs == "audio+photo":
                shares = [each.result.weights["photo"] for each in outcomes if each.result.weights]
                found["photo_weight"] = round(sum(shares) / len(shares), 3)
            entry[f"{inputs}, {condition}"] = found
    return dict(entry)


if __name__ == "__main__":
    os.environ.setdefault("UAF_BIRDNET", str(birdnet_file()))
    results = Results("birds")
    for name in sys.argv[1:] or [name for name in SYSTEMS if name not in results]:
        try:
            model = (
                open_source(locate(name), cache=CACHE)
                if name == "garden-birds"
                else fit(read_recipe(name), split(rows_of("birds"))[0])[0]
            )
            results[name] = measure(model)
        except uaf.ModelError:
            results[name] = "not measured: its pretrained weights could not be had"
