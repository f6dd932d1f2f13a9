"""The EfficientNet port against timm's own."""

import zlib

import numpy as np
import torch

from uaf.nn.efficientnet import EfficientNet
from uaf.nn.spec import EfficientNetSpec

# Every 199th output of the first five stages of timm 1.0.32's `efficientnet_b0`, with each of its tensors
# `made_up` from its name and shape, on twice the maps below as a grey picture.
TIMM = [1.2888, -0.4438, 0.1754, -0.6298, 0.7743, 1.159, 1.1657, 0.8197, 1.4689, -0.0272, -0.606, 0.63]


def made_up(name, shape):
    random = np.random.RandomState(zlib.crc32(name.encode()))  # its numbers never change
    values = torch.from_numpy(random.uniform(-1, 1, int(np.prod(shape)))).float().reshape(shape)
    if name.endswith("running_var") or (name.endswith("weight") and len(shape) == 1):
        return 1 + values / 2
    return values * (6 / values[0].numel()) ** 0.5 if len(shape) > 1 else values / 4


@torch.no_grad()
def test_it_gives_what_timm_gives():
    colour = EfficientNet(EfficientNetSpec(), 3, 64).timm_tensors()
    network, outputs = EfficientNet(EfficientNetSpec(), 1, 64).eval(), []
    network.start_from({name: made_up(name, each.shape) for name, each in colour.items()})
    network.blocks.register_forward_hook(lambda module, inputs, output: outputs.append(output))
    network(4 * made_up("maps", (64 * 75,)).reshape(1, 1, 64, 75))
    assert outputs[0].shape == (1, 112, 4, 5)
    np.testing.assert_allclose(outputs[0].flatten()[::199], TIMM, atol=2e-4)
