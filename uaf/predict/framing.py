"""Find a small subject in a wide photo. Training photos are tight crops, so a closer view helps."""

from collections.abc import Iterator

import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from uaf.frontends.photo import FrozenPhotoEncoder
from uaf.signal.inputs import PHOTO_SIDE
from uaf.signal.photo import to_pixels

_SEARCH_PIXELS = 392 * 294
_PATCH = 14
WELL_FRAMED = 0.7  # the familiarity from which a photo needs no closer look
_MARGINS = (1.15, 0.6)  # the side of each view, against that of the patches that look like the subject


def needs_closer_look(size: tuple[int, int], familiarity: float) -> bool:
    return familiarity < WELL_FRAMED and max(size) > 1.5 * PHOTO_SIDE


def closer_views(image: Image.Image, encoder: FrozenPhotoEncoder, locator: Tensor) -> Iterator[Image.Image]:
    """Square crops around the patches that point most along `locator`."""
    aspect = min(max(image.width / image.height, 0.2), 5)
    width, height = (
        round((_SEARCH_PIXELS * ratio) ** 0.5 / _PATCH) * _PATCH for ratio in (aspect, 1 / aspect)
    )
    pixels = torch.from_numpy(to_pixels(image, width, height)).to(locator.device)
    likeness = functional.normalize(encoder.with_patches(pixels[None])[1][0], dim=-1) @ locator
    cells = _peak_region(likeness).nonzero().cpu()
    scale = torch.tensor([image.height, image.width]) / torch.tensor(likeness.shape)
    first, last = cells.amin(dim=0) * scale, (cells.amax(dim=0) + 1) * scale
    y, x = ((first + last) / 2).tolist()
    for margin in _MARGINS:
        side = min(max(margin * float((last - first).max()), 32), *image.size)
        left, top = (
            min(max(at - side / 2, 0), size - side) for at, size in zip((x, y), image.size, strict=True)
        )
        yield image.crop((round(left), round(top), round(left + side), round(top + side)))


def _peak_region(likeness: Tensor) -> Tensor:
    """The connected cells that stand at least halfway from the median to the peak."""
    high = likeness >= (likeness.max() + likeness.median()) / 2
    region = likeness == likeness.max()
    for _ in range(max(likeness.shape)):
        region = functional.max_pool2d(region[None].float(), 3, 1, 1)[0].bool() & high
    return region
