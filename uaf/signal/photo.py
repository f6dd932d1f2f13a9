"""The one photo reader: any phone's file to upright RGB pixels, with every tag left behind."""

import math
import warnings
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageOps
from PIL.ExifTags import Base

from uaf.errors import InputError
from uaf.signal import Floats
from uaf.signal.decode import require_file

MAX_MEGAPIXELS = 120
MAX_WEBP_MEGAPIXELS = 40  # its decoder holds four copies
MAX_SIDE = 65_535
WORKING_SIDE = 1400  # enough to crop a small bird out of a wide frame
_STRIP_PIXELS = 1 << 20
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF")

pillow_heif.register_heif_opener()


def read_photo(path: Path) -> Image.Image:
    """An upright RGB image of bounded size that carries no metadata."""
    require_file(path)
    too_large = InputError(f"{path.name} is larger than the limit of {MAX_MEGAPIXELS} megapixels.")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as opened:
            if opened.width * opened.height > MAX_MEGAPIXELS * 1e6:
                raise too_large
            if opened.format == "WEBP" and opened.width * opened.height > MAX_WEBP_MEGAPIXELS * 1e6:
                raise InputError(
                    f"{path.name} is larger than WebP's limit of {MAX_WEBP_MEGAPIXELS} megapixels."
                )
            if max(opened.size) > MAX_SIDE:
                raise InputError(f"{path.name} is wider or taller than the limit of {MAX_SIDE:,} pixels.")
            shrink = min(WORKING_SIDE / max(opened.size), 1)
            opened.draft("RGB", (int(opened.width * shrink) + 1, int(opened.height * shrink) + 1))
            image = _reduced(opened)
            image.getexif()[Base.Orientation] = opened.getexif().get(Base.Orientation, 1)
            ImageOps.exif_transpose(image, in_place=True)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError):
        raise InputError(f"{path.name} is not a photo that can be read, or it is damaged.") from None
    image.thumbnail((WORKING_SIDE, WORKING_SIDE), Image.Resampling.BILINEAR, reducing_gap=1.0)
    return Image.frombytes("RGB", image.size, image.tobytes())


def to_pixels(image: Image.Image, width: int, height: int) -> Floats:
    """The image resized, as (3, height, width) values from 0 to 1."""
    resized = image.resize((width, height), Image.Resampling.BICUBIC)
    return np.asarray(resized, np.float32).transpose(2, 0, 1) / np.float32(255)


def to_image(pixels: Floats) -> Image.Image:
    return Image.fromarray((pixels.transpose(1, 2, 0) * 255).round().astype(np.uint8))


def _reduced(image: Image.Image) -> Image.Image:
    """RGB, at under twice the working size. Made strip by strip, so the full size is never copied."""
    image.load()
    factor = max(max(image.size) // WORKING_SIDE, 1)
    reduced = Image.new("RGB", (math.ceil(image.width / factor), math.ceil(image.height / factor)))
    rows = factor * max(_STRIP_PIXELS // (factor * image.width), 1)
    for top in range(0, image.height, rows):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        reduced.paste(_rgb(strip).reduce(factor), (0, top // factor))
    return reduced


def _rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
