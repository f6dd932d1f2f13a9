"""The written-out DINOv2 against transformers, and the closer look at a wide photo."""

import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from torch.nn import functional

from uaf.frontends.dinov2 import Dinov2
from uaf.frontends.photo import PhotoEncoder, frozen_photo_encoder
from uaf.frontends.pretrained import encoder_folder
from uaf.predict.framing import closer_views
from uaf.signal.photo import to_pixels


@pytest.fixture(scope="module")
def uneven(tiny_encoder, tmp_path_factory):
    """The tiny encoder, but with no bias at zero and no scale at one."""
    folder = shutil.copytree(encoder_folder(tiny_encoder), tmp_path_factory.mktemp("encoder") / "uneven")
    file, generator = folder / "model.safetensors", torch.Generator().manual_seed(0)
    tensors = {
        name: each + 0.1 * torch.randn(each.shape, generator=generator)
        for name, each in load_file(file).items()
    }
    file.unlink()
    save_file(tensors, file, {"format": "pt"})
    return folder


@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-5), (torch.bfloat16, 0.03)])
@pytest.mark.parametrize("shape", [(224, 224), (98, 392), (100, 45)])
@torch.no_grad()
def test_it_gives_what_transformers_gives(uneven, dtype, error, shape):
    if dtype == torch.bfloat16 and not torch.cpu._is_avx512_bf16_supported():
        pytest.skip("this CPU has no bfloat16")
    pixels = torch.rand(2, 3, *shape, generator=torch.Generator().manual_seed(0))
    own, theirs = Dinov2(uneven, "cpu", dtype), PhotoEncoder(str(uneven)).eval()
    vectors, patches = theirs.with_patches(pixels)
    for found, expected in zip(
        [own(pixels), *own.with_patches(pixels)], [vectors, vectors, patches], strict=True
    ):
        assert found.shape == expected.shape and (found - expected).norm() < error * expected.norm()


def test_any_other_model_goes_through_transformers(tiny_encoder, tmp_path):
    assert isinstance(frozen_photo_encoder(tiny_encoder, "cpu"), Dinov2)
    folder = shutil.copytree(encoder_folder(tiny_encoder), tmp_path / "other")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"hidden_act": "relu"}))
    assert isinstance(frozen_photo_encoder(str(folder), "cpu"), PhotoEncoder)


@pytest.mark.parametrize("corner", [(0, 0), (900, 300), (1240, 890)])
def test_a_small_subject_in_a_wide_photo_is_cut_out(tiny_encoder, corner):
    encoder, red, green = frozen_photo_encoder(tiny_encoder, "cpu"), (200, 40, 40), (90, 120, 70)

    def patches(colour):
        pixels = torch.from_numpy(to_pixels(Image.new("RGB", (8, 8), colour), 224, 224))
        return functional.normalize(encoder.with_patches(pixels[None])[1], dim=-1).mean(dim=(0, 1, 2))

    image = Image.new("RGB", (1400, 1050), green)
    image.paste(red, (*corner, corner[0] + 160, corner[1] + 160))
    wide, tight = (
        (np.asarray(view) == red).all(axis=2)
        for view in closer_views(image, encoder, patches(red) - patches(green))
    )
    assert wide.sum() > 0.85 * 160**2 and wide.mean() > 0.4 and tight.mean() > 0.9
