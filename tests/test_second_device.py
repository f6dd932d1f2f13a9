"""A tensor left on the CPU fails beside one on another device. Without CUDA that is `meta`."""

import numpy as np
import pytest
import torch

import uaf
from uaf.checkpoint.locate import locate
from uaf.checkpoint.store import read_checkpoint
from uaf.nn.adapted import AdaptedClassifier, AdaptedSpecies, AdapterSpec
from uaf.nn.layers import folded
from uaf.signal.feature_specs import VectorSpec

DEVICE = "cuda" if torch.cuda.is_available() else "meta"


def one_call(checkpoint, device):
    """What each network makes of a seeded sound, as it is and adapted."""
    config, rng = checkpoint.config, np.random.default_rng(0)
    count = len(config.labels)
    adapter = AdapterSpec(base_labels=count, labels=count + 1, taught=(0, count), exemplars=3)
    kind = AdaptedSpecies if config.network.scores_species else AdaptedClassifier
    adapted = kind(checkpoint.network, config.sound, adapter)
    folded(checkpoint.modules()).to(device)

    def given(size):
        return torch.tensor(rng.standard_normal((2, size), np.float32), device=device)

    for network in filter(None, (checkpoint.network, checkpoint.gate, adapted.eval().to(device))):
        outputs = {}
        for name, stream in network.spec.streams.items():
            vector = isinstance(stream.features, VectorSpec)
            inputs = given(stream.features.size if vector else config.sound.chunk_samples)
            outputs[name], signature = network.encode(name, inputs, given(1)[:, 0].exp())
            yield from (outputs[name].logits, network.familiarity(name, signature))
        if not network.spec.scores_species:
            yield from network.fuse(outputs)
    if checkpoint.detector:
        yield checkpoint.detector(given(20 * checkpoint.detector.hop), [20, 19])


@pytest.mark.parametrize("name", ["pig-context", "cat-context", "garden-birds"])
@torch.inference_mode()
def test_the_networks_leave_no_tensor_behind(name):
    here, there = (list(one_call(read_checkpoint(locate(name)), device)) for device in ("cpu", DEVICE))
    for expected, found in zip(here, there, strict=True):
        assert (found.device.type, found.shape) == (DEVICE, expected.shape)
        if DEVICE == "cuda":
            torch.testing.assert_close(found.cpu(), expected, atol=0.05, rtol=0.02)


@pytest.mark.skipif(DEVICE != "cuda", reason="there is no CUDA device")
def test_cuda_gives_the_answer_of_the_cpu(pig_file):
    here, there = (uaf.load("pig-context", device).predict(pig_file) for device in ("cpu", "cuda"))
    assert there.probabilities == pytest.approx(here.probabilities, abs=0.01)
