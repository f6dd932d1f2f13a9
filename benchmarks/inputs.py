"""The files that the timings use, made from test recordings into `runs/inputs`."""

from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np
import soundfile
from PIL import Image

from benchmarks.common import DATA, RUNS
from uaf.data import read_data
from uaf.signal import Floats, backgrounds
from uaf.signal.decode import Recording
from uaf.signal.encode import write_audio

FOLDER = RUNS / "inputs"
RATE = 44_100
FOLDER_FILES = 5_000


def _sounds(data: str) -> Iterator[Floats]:
    clips = [row.audio for row in read_data(DATA / data).rows if row.audio and row.split == "test"]
    sounds = (
        Recording(clips[index]).read(RATE) for index in np.random.default_rng(0).permutation(len(clips))
    )
    return cycle(0.5 * sound / np.abs(sound).max() for sound in sounds)


def dense(data: str, seconds: float) -> Path:
    """A WAV of calls back to back, with no pause, so that every moment is part of a chunk."""
    path, left = FOLDER / f"{data}-{seconds:g}s.wav", round(seconds * RATE)
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        with soundfile.SoundFile(path, "w", RATE, 1, format="RF64" if seconds > 20_000 else "WAV") as file:
            for sound in _sounds(data):
                file.write(sound[:left])
                if (left := left - len(sound)) <= 0:
                    break
    return path


def spaced(count: int, seconds: int) -> Path:
    """A WAV of so many short pig calls at even steps, with faint hiss between them."""
    path, step = FOLDER / f"pigs-{count}-in-{seconds}s.wav", seconds * RATE // count
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        hiss = np.random.default_rng(0).normal(0, 1e-3, step)
        short = (sound for sound in _sounds("pigs") if 0.15 < len(sound) / RATE < 0.45)
        with soundfile.SoundFile(path, "w", RATE, 1) as file:
            for sound in islice(short, count):
                file.write(hiss + np.pad(sound, (0, step - len(sound))))
    return path


def _barn(seconds: int) -> Floats:
    """A fan, and 10 dB above it a call every 10 s."""
    rng, step = np.random.default_rng(0), 10 * RATE
    sound = np.tile(0.02 * backgrounds.fan(rng, 6 * step, RATE), seconds // 60)
    for first, call in zip(range(RATE, len(sound), step), _sounds("pigs"), strict=False):
        sound[first : first + len(call)] += call * (0.02 * 10**0.5 / call.std())
    return sound.clip(-1, 1)


def barn_hour() -> Path:
    path = FOLDER / "barn-1h.wav"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, _barn(3600), RATE)
    return path


def barn_mp3(hours: int) -> Path:
    """Five minutes of the barn over and over, as bare frames: encoding it all would take minutes."""
    path, piece = FOLDER / f"barn-{hours}h.mp3", FOLDER / "barn-piece.mp3"
    if not piece.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        write_audio(piece, _barn(300), RATE, "libmp3lame", 64_000)
    if not path.exists():
        with av.open(piece) as container:
            path.write_bytes(b"".join(map(bytes, container.demux())) * 12 * hours)
    return path


def many_calls() -> Path:
    folder = FOLDER / "calls"
    if not folder.exists():
        folder.mkdir(parents=True)
        for number, sound in enumerate(islice(_sounds("pigs"), FOLDER_FILES)):
            soundfile.write(folder / f"{number:04}.wav", sound, RATE)
    return folder


def phone_photo() -> Path:
    """12 megapixels, with the bird a fifth of the width: the slow case, which needs a closer look."""
    path = FOLDER / "photo.jpg"
    if not path.exists():
        bird = next(row.photo for row in read_data(DATA / "birds").rows if row.photo and row.split == "test")
        leaves = (
            np.random.default_rng(0).normal((90, 120, 70), 35, (150, 200, 3)).clip(0, 255).astype(np.uint8)
        )
        image = Image.fromarray(leaves).resize((4000, 3000), Image.Resampling.BICUBIC)
        image.paste(Image.open(bird).resize((800, 800)), (2200, 900))
        image.save(path, quality=92)
    return path
