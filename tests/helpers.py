"""Generated data, and ways to run the product as its users do."""

import contextlib
import csv
import os
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image

from uaf.signal import voices

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("UAF_DATA", ROOT.parent / "shared" / "data"))
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real recordings are not in ../shared/data")
PITCHES = {"hungry": 320, "content": 900}
COLOURS = {"hungry": (200, 40, 40), "content": (40, 60, 200)}


def write_wav(path, samples, rate=voices.RATE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path


def bleat(label, rng, rate=16_000):
    time = np.arange(int(rng.uniform(0.25, 0.6) * rate)) / rate
    phase = 2 * np.pi * PITCHES[label] * rng.uniform(0.9, 1.1) * time + 3 * np.sin(2 * np.pi * 11 * time)
    voice = sum(np.sin(n * phase) / n for n in range(1, 6)) + 0.1 * rng.standard_normal(len(time))
    return (0.2 * voice * np.hanning(len(time))).astype(np.float32)


def write_photo(path, label, rng):
    pixels = np.array(COLOURS[label]) + rng.normal(0, 12, (48, 64, 3))
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path)
    return path


def make_herd(folder, animals=6, calls=3, photos=False, seed=0):
    """`label/animal/n.wav`, and a manifest of them."""
    rng, rows = np.random.default_rng(seed), []
    for label in PITCHES:
        for animal in range(animals):
            for call in range(calls):
                name = f"{label}/goat{seed}{animal}/{call}.wav"
                write_wav(folder / name, bleat(label, rng), 16_000)
                rows.append(
                    {
                        "file": name,
                        "label": label,
                        "group": f"goat{seed}{animal}",
                        "site": f"farm{animal % 2}",
                    }
                )
                if photos:
                    photo = write_photo((folder / name).with_suffix(".png"), label, rng).relative_to(folder)
                    north = (50 if label == "hungry" else -30) + rng.normal()
                    rows[-1] |= {"photo": photo.as_posix(), "latitude": north, "longitude": 10}
    write_table(folder / "manifest.csv", rows)
    return folder


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def quick(name, epochs=1, folds=0, gate_epochs=1, encoder=None):
    """A built-in recipe with short epochs, and nothing from the real Hub."""
    from uaf.train.recipe import read_recipe

    recipe = read_recipe(name)
    changes = {
        "fit": {"epochs": epochs, "least_items": 96 * (epochs > 1), "batch_size": 16},
        "calibration": {"folds": folds},
    }
    if recipe.gate:
        changes["gate"] = {
            "fit": {"epochs": gate_epochs, "least_items": 320, "batch_size": 32},
            "augment": {"codec": 0},
        }
    if recipe.detector:
        changes["detector"] = {
            "fit": {"epochs": gate_epochs, "least_items": 200, "batch_size": 8},
            "scenes": {"seconds": 2, "codec": 0},
            "cuts": {"scenes_per_row": 0, "least_scenes": 25 * gate_epochs},
        }
    if recipe.sound.chunk_s > 1:
        changes["sound"] = {"chunk_s": 0.6, "sample_rate": 16_000}
    streams = {
        name: {"encoder": {"start_from": ""}}
        for name, stream in recipe.network.streams.items()
        if stream.encoder.kind == "efficientnet"
    }
    if encoder and "photo" in recipe.network.streams:
        streams["photo"] = {"features": {"model": encoder}}
    return recipe.changed(changes | {"network": {"streams": streams}})


def uaf_command(*arguments, **options):
    command = [sys.executable, "-m", "uaf", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def serving(*command, cwd=ROOT, env=None):
    """Start an app, and yield its address once it answers."""
    port = free_port()
    environment = {**os.environ, "GRADIO_SERVER_PORT": str(port), **(env or {})}
    with subprocess.Popen(list(map(str, command)), cwd=cwd, env=environment) as process:
        try:
            url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 120
            while True:
                assert process.poll() is None and time.monotonic() < deadline, "the app did not start"
                with contextlib.suppress(OSError), urllib.request.urlopen(f"{url}/uaf/setup"):
                    break
                time.sleep(0.2)
            yield url
        finally:
            process.terminate()
