"""A small card of recordings, and ways to read its survey."""

import contextlib
import csv
import subprocess
import sys

import numpy as np

from tests.helpers import ROOT, bleat, free_port, write_wav

MODEL = ROOT / "tests" / "v1" / "model"
RATE = 16_000


def record(path, labels, seed=0):
    """Two seconds for each label, with its call from the first half second. None is silence."""
    rng, samples = np.random.default_rng(seed), np.zeros((len(labels), 2 * RATE), np.float32)
    for row, label in zip(samples, labels, strict=True):
        call = bleat(label, rng) if label else []
        row[RATE // 2 :][: len(call)] = call
    return write_wav(path, samples.ravel(), RATE)


def make_card(card):
    """The first recording crosses an hour after its second call."""
    record(card / "north" / "20240501_055956.wav", ["hungry", "content", "hungry"], 1)
    record(card / "north" / "may" / "20240503_180000.wav", ["content", None, "hungry"], 2)
    record(card / "south" / "20240501_060000.wav", ["hungry", "content", "content"], 3)
    return card


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@contextlib.contextmanager
def reviewing(folder):
    """Run `uaf review`, and yield its address and its process once it listens."""
    port = free_port()
    command = [sys.executable, "-m", "uaf", "review", str(folder), f"--port={port}", "--no-browser"]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith("Reviewing") for line in process.stderr), "the review did not start"
            yield f"http://127.0.0.1:{port}", process
        finally:
            process.kill()
