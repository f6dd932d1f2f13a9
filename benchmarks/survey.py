"""A survey's time, memory and report size, what a second worker gains, and the review page's delay.

    python -m benchmarks.survey [HOURS]

It surveys a quarter of HOURS and then all of them, with one single-threaded worker and with two. The
difference gives the time for each further hour, without the start.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median, quantiles

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from benchmarks.common import ROOT, Results, machine
from tests.surveys import reviewing
from uaf.data.surveyed import Survey
from uaf.signal import voices
from uaf.signal.encode import write_audio

MODEL, FILE_MINUTES, SITES, PRESSES = "pig-valence", 10, 4, 40
_SCENE_EVERY_S = 20
_SAMPLE_S = 0.5
_LISTEN_MS = 400
# From each key going down to the start of the next sound.
_KEY_TIMES = """
let pressed;
const start = AudioBufferSourceNode.prototype.start;
window.delays = [];
document.addEventListener("keydown", (event) => (pressed = event.timeStamp), true);
AudioBufferSourceNode.prototype.start = function (...given) {
  start.apply(this, given);
  if (pressed) delays.push(performance.now() - pressed);
  pressed = null;
};"""


def recording(path: Path) -> Path:
    """Generated pigs in faint noise."""
    rng, rate, scenes = np.random.default_rng(0), voices.RATE, [voices.pig(), voices.squeals()]
    samples = rng.normal(0, 0.002, FILE_MINUTES * 60 * rate).astype(np.float32)
    for number, start in enumerate(range(rate, len(samples), _SCENE_EVERY_S * rate)):
        scene = scenes[number % 2] * rng.uniform(0.3, 0.9)
        samples[start : start + len(scene)] += scene
    return write_audio(path, samples, rate)


def card(folder: Path, source: Path, hours: float) -> Path:
    """Links to one recording, named as by recorders that wake every hour."""
    for number in range(max(round(hours * 60 / FILE_MINUTES), 1)):
        began = datetime(2024, 5, 1) + timedelta(hours=number // SITES)
        path = folder / f"pen-{number % SITES}" / f"{began:%Y%m%d_%H%M%S}.WAV"
        path.parent.mkdir(parents=True, exist_ok=True)
        os.link(source, path)
    return folder


def surveyed(folder: Path, out: Path, workers: int) -> dict[str, float]:
    """The whole command. Memory is the peak of all its processes together, with shared pages counted once."""
    command = [sys.executable, "-m", "uaf", "survey", str(folder), f"--model={MODEL}", f"--out={out}"]
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([*command, f"--workers={workers}"], cwd=ROOT)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_full_info().pss for each in [process, *process.children()]))
        with suppress(psutil.TimeoutExpired):
            process.wait(_SAMPLE_S)
    seconds = time.perf_counter() - started
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    files = Survey.read(out).files
    return {
        "hours": round(sum(file.duration for file in files) / 3600, 2),
        "events": sum(len(file.events["start"]) for file in files),
        "seconds": round(seconds, 1),
        "peak MB": round(peak / 1e6),
        "report MB": round((out / "report.html").stat().st_size / 1e6, 1),
    }


def key_delays(out: Path) -> dict[str, float]:
    with reviewing(out) as (url, _), sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.add_init_script(_KEY_TIMES)
        page.goto(url)
        for _ in range(PRESSES + 1):
            page.wait_for_selector("#review[data-ready]")
            page.wait_for_timeout(_LISTEN_MS)
            delays = page.evaluate("delays")
            page.keyboard.press("Enter")
    return {"median ms": round(median(delays)), "90th percentile ms": round(quantiles(delays, n=10)[-1])}


def main(hours: float) -> None:
    results = Results("survey")
    results["machine"] = machine()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source = recording(folder / "source.wav")
        cards = [card(folder / "part", source, hours / 4), card(folder / "whole", source, hours)]
        times = []
        for workers in (1, 2):
            part, whole = (surveyed(each, folder / f"{each.name}-{workers}", workers) for each in cards)
            further = (whole["seconds"] - part["seconds"]) / (whole["hours"] - part["hours"])
            times.append((whole["seconds"], further))
            results[f"{workers} worker(s)"] = {
                "part": part,
                "whole": whole,
                "s a further hour": round(further, 2),
            }
        ratios = [round(one / two, 2) for one, two in zip(*times, strict=True)]
        results["two workers' speed-up"] = dict(zip(("whole command", "further hours"), ratios, strict=True))
        results["same events"] = len({path.read_bytes() for path in folder.glob("whole-*/events.csv")}) == 1
        results["key press to next call playing"] = key_delays(folder / "whole-1")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 20)
