"""Windows in which nothing happens. A network can take hiss, a test tone or cut-off hum for a bird."""

import torch
from torch import Tensor
from torch.nn import functional

from uaf.signal.features import power_of

_FRAME_S = 0.01  # which gives bins of 100 Hz
_LEAST_FRAMES = 80
_BINS = slice(2, 154)  # from above the rumble to the top of BirdNET's hearing
_CELLS = ((5, 8), (25, 2))  # in frames and bins: one shape for clicks and chirps, and one for hoots
_LEAST_RISE = 10 ** (4 / 10)  # the cells of steady noise stay within this of their band's median
_FAINTEST = 1e-6  # of the strongest band's power
_MOST_TILT = 10  # from the middling band of white hiss to its strongest
_STRAIGHT = 0.15  # the deviation of a pink or brown hiss's log power from its slope
_TONE_BANDS, _TONE_SHARE = 3, 0.99


def is_steady(windows: Tensor, rate: int) -> Tensor:
    """Whether a window is plain hiss or one tone, with no band that ever rises above its usual level.

    Other backgrounds do not mislead BirdNET, which hears birds in them that are fainter than this can find.
    """
    size = round(_FRAME_S * rate)
    frames = functional.pad(windows, (0, max(_CELLS[-1][0] * size - windows.shape[1], 0))).unfold(
        1, size, size
    )
    spectra = torch.fft.rfft(frames * torch.hann_window(size, device=windows.device))[..., _BINS]
    power = power_of(spectra)
    sounding = frames.ne(0).any(dim=2)
    padding = (sounding.cumsum(dim=1) <= 1) | (sounding.flip(1).cumsum(dim=1).flip(1) <= 1)
    power = power.masked_fill_(padding[..., None], torch.nan)[:, None]  # as around a short clip
    rises = []
    for shape in _CELLS:
        cells = functional.avg_pool2d(power, shape)[:, 0]
        usual = cells.nanmedian(dim=1).values
        usual += _FAINTEST * usual.amax(dim=1, keepdim=True)
        rises.append((cells > _LEAST_RISE * usual[:, None]).flatten(1).any(dim=1))
    bands = functional.avg_pool1d(power.nanmean(dim=2), _CELLS[-1][1])[:, 0]
    white = bands.amax(dim=1) <= _MOST_TILT * bands.median(dim=1).values
    tonal = bands.topk(_TONE_BANDS).values.sum(dim=1) >= _TONE_SHARE * bands.sum(dim=1)
    whistle = ((~padding).sum(dim=1) < _LEAST_FRAMES) & (bands.argmax(dim=1) > 0)  # cut out, and above hum
    plain = white | _is_one_slope(bands) | tonal & ~whistle
    return plain & ~torch.stack(rises).any(dim=0) | ~sounding.any(dim=1)


def _is_one_slope(bands: Tensor) -> Tensor:
    levels, pitch = bands.log(), (torch.arange(bands.shape[1], device=bands.device) + 1.25).log()
    levels, pitch = (
        levels - levels.mean(dim=1, keepdim=True),
        functional.normalize(pitch - pitch.mean(), dim=0),
    )
    return (levels - torch.outer(levels @ pitch, pitch)).std(dim=1) < _STRAIGHT
