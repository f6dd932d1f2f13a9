"""When the bundled models answer, on test data: `python -m benchmarks.trust [MODEL]...`."""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import soundfile
from PIL import Image
from sklearn.datasets import load_sample_images

import uaf
from benchmarks.common import Results, rows_of, scores, split
from uaf.data.rows import Row
from uaf.evaluate.cases import Outcome, score_rows
from uaf.predict.model import Model
from uaf.signal import Floats
from uaf.signal.decode import Recording
from uaf.signal.encode import write_audio
from uaf.signal.synthetic import coloured_noise
from uaf.train.augment import vary_photo
from uaf.train.recipe import read_recipe

MODELS = {"pig-context": "pigs", "pig-valence": "pigs", "cat-context": "cats", "garden-birds": "birds"}
RATE = 48_000
CODECS = {"mp3": ("libmp3lame", 128_000), "m4a": ("aac", 96_000), "opus": ("libopus", 64_000)}
CHANGES: dict[str, Callable[[Floats], Any]] = {
    "30 dB quieter": lambda x: x * 10**-1.5,
    "DC shift": lambda x: x + 0.1,
    "dead channel": lambda x: np.stack([0 * x, x], 1),
    "opposed channels": lambda x: np.stack([x, -x], 1),
    "5.1": lambda x: np.outer(x, [0.5, 0.5, 1, 0, 0.2, 0.2]),
    "silence around": lambda x: np.pad(x, np.random.default_rng(len(x)).integers(RATE, 4 * RATE, 2)),
}


def steady_sounds_labelled(model: Model, scratch: Path) -> str:
    rng, answers = np.random.default_rng(7), []
    for seconds in (0.2, 0.5, 1, 2, 5, 30) * 3:
        time = np.arange(int(seconds * RATE)) / RATE
        hums = [
            sum(np.sin(2 * np.pi * hertz * n * time + rng.uniform(0, 6)) / n for n in range(1, count + 1))
            for hertz in (50, 60)
            for count in (1, 5)
        ]
        for sound in (0 * time, coloured_noise(rng, len(time), 0), coloured_noise(rng, len(time), 2), *hums):
            soundfile.write(scratch / "steady.wav", sound * 10 ** rng.uniform(-2.5, -0.8), RATE)
            answers.append(model.predict(scratch / "steady.wav").answered)
    return f"{sum(answers)} of {len(answers)}"


def unchanged(model: Model, outcomes: Sequence[Outcome], scratch: Path) -> dict[str, float]:
    same = defaultdict(list)
    for outcome in (each for each in outcomes if each.result.status == "ok" and each.row.audio):
        assert outcome.row.audio is not None
        sound = Recording(outcome.row.audio).read(RATE)
        files = {
            suffix: write_audio(scratch / f"a.{suffix}", sound, RATE, *codec)
            for suffix, codec in CODECS.items()
        }
        for change, apply in CHANGES.items():
            soundfile.write(files.setdefault(change, scratch / f"{change}.wav"), apply(sound), RATE, "PCM_24")
        for change, result in zip(files, model.predict_many(files.values()), strict=True):
            same[change].append(result.label == outcome.result.label)
    return {change: round(mean(some), 3) for change, some in same.items()}


def weights(model: Model, rows: Sequence[Row], clean: Sequence[Outcome]) -> dict[str, list[float]]:
    """Each sound stream's mean weight, clean and at -10 dB."""
    streams = model.config.network.sound_streams
    return {
        name: [
            round(mean(each.result.weights[name] for each in outcomes if each.result.weights), 3)
            for outcomes in (clean, score_rows(model, rows, uaf.Noise(-10, name))["audio"])
        ]
        for name in streams
        if len(streams) > 1
    }


def photos(model: Model, rows: Sequence[Row], scratch: Path) -> dict[str, str]:
    """Crops of scikit-learn's two sample photos (a pagoda and a flower) stand for scenes with no bird."""
    rng, file = np.random.default_rng(0), scratch / "photo.jpg"
    scenes, found = [Image.fromarray(each) for each in load_sample_images().images], defaultdict(list)
    for number, row in enumerate([row for row in rows if row.photo][::6]):
        assert row.photo is not None
        scene = vary_photo(scenes[number % 2], rng).resize((2000, 1500))
        scene.save(file)
        found["photos with no bird labelled"].append(model.predict(photo=file).answered)
        left, top = rng.integers((1650, 1150)).tolist()
        scene.paste(Image.open(row.photo).resize((333, 333)), (left, top))
        scene.save(file)
        found["right when a sixth of the width"].append(model.predict(photo=file).label == row.label)
    return {name: f"{sum(some)} of {len(some)}" for name, some in found.items()}


if __name__ == "__main__":
    for name in sys.argv[1:] or MODELS:
        model = uaf.load(name)
        rows = [row for row in split(rows_of(MODELS[name], read_recipe(name).label_column))[1] if row.audio]
        outcomes = score_rows(model, rows)["audio"]
        with tempfile.TemporaryDirectory() as scratch:
            Results("trust")[name] = scores(model, outcomes) | {
                "steady sounds labelled": steady_sounds_labelled(model, Path(scratch)),
                "label unchanged": unchanged(model, outcomes, Path(scratch)),
                "weights": weights(model, rows, outcomes),
            }
            if model.config.network.photo_stream:
                Results("trust")[f"{name}, photos"] = photos(
                    model, split(rows_of(MODELS[name]))[1], Path(scratch)
                )
