"""Species models whose answers the tests choose: each species is one pitch, and the first few are colours.

Only their encoders are stand-ins. North of the equator, species 1 is unlikely.
"""

import numpy as np
import torch
from PIL import Image

from tests.helpers import write_wav
from uaf.checkpoint.config import Config
from uaf.checkpoint.store import Checkpoint
from uaf.nn.fusion import ANOTHER, ANY_CALL, StreamOutput
from uaf.predict.model import Model

RATE, PITCHES = 16_000, 500 + 200 * np.arange(30)
COLOURS = np.array([(200, 0, 0), (0, 200, 0), (0, 0, 200)])
SEEN = 2  # the species known by sight. The last colour is another bird.


def tone_birds(title, count):
    streams = {
        "song": {"features": {"kind": "mel"}},
        "photo": {"features": {"kind": "photo", "model": "tests/none", "size": 4}},
        "location": {"features": {"kind": "location", "size": 3}},
    }
    labels = [f"Bird {place}" for place in range(count)]
    wording = {label: {"scientific": f"Avis {place}"} for place, label in enumerate(labels)}
    config = Config(
        labels=labels,
        sound={"sample_rate": RATE, "chunk_s": 1, "overlap": 0.5, "anchor": "grid"},
        network={"streams": streams, "fusion": "decision"},
        trust={"ok_from": {"audio": 0.7}, "species": {"known_from": {"audio": -1}, "neighbours": 0}},
        about={
            "title": title,
            "kind": "a bird",
            "subject": "a bird that this model knows",
            "wording": wording,
        },
    )
    model = Model(Checkpoint.untrained(config), title, "cpu")

    def encode(name, inputs, *_):
        logits = np.full((len(inputs), count + 3), -12, np.float32)
        if name == "song":
            power = np.abs(np.fft.rfft(inputs * np.hanning(RATE))) ** 2
            shares = power[:, PITCHES] / (power.sum(axis=1, keepdims=True) + 1e-9)
            odds = (4 + np.log(shares + 1e-9)).clip(-12)
            logits[:, : min(count, len(PITCHES))], logits[:, ANY_CALL] = odds[:, :count], odds.max(axis=1) + 3
            logits[:, ANOTHER] = odds[:, count:].max(axis=1, initial=-12)
        elif name == "photo":
            logits[:] = -1e4
            logits[:, [*range(SEEN), ANOTHER]] = (
                8 * inputs.mean(axis=(2, 3)) / (1 + 5 * inputs.std(axis=(2, 3)))
            )
        else:
            logits[:] = 0
            logits[:, 1] = -9 * (inputs[:, 0] > 0)
        outputs = torch.from_numpy(logits)
        return StreamOutput(outputs[:, :0], outputs[:, :0], outputs), outputs

    model.encoder._encode = encode
    model.encoder.network.familiarity = lambda name, signature: torch.ones(len(signature))
    return model


def write_songs(path, songs, seconds=8):
    """Each song is (species, start, end)."""
    time = np.arange(seconds * RATE) / RATE
    sound = np.random.default_rng(0).normal(0, 1e-3, len(time))
    for species, start, end in songs:
        sound += 0.05 * np.sin(2 * np.pi * PITCHES[species] * time) * ((time >= start) & (time < end))
    return write_wav(path, sound, RATE)


def write_plumage(path, species):
    Image.new("RGB", (64, 64), tuple(COLOURS[species])).save(path)
    return path
