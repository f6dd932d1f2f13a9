"""Windows in which nothing happens. BirdNET takes plain hiss for a woodpecker, and a test tone for a bird."""

import torch
from torch import Tensor
from torch.nn import functional

_FRAME = 480  # 10 ms, which gives bins of 100 Hz
_BINS = slice(2, 154)  # from above the rumble to the top of BirdNET's hearing
_CELLS = ((5, 8), (25, 2))  # in frames and bins: one shape for clicks and chirps, and one for hoots
_LEAST_RISE = 10 ** (4 / 10)  # the cells of steady noise stay within this of their band's median
_FAINTEST = 1e-6  # of the strongest band's power
_MOST_TILT = 10  # from the middling band of white hiss to its strongest
_TONE_BANDS, _TONE_SHARE = 3, 0.99


def is_steady(windows: Tensor) -> Tensor:
    """Whether a window is white hiss or one tone, with no band that ever rises above its usual level.

    Other backgrounds do not mislead BirdNET, which hears birds in them that are fainter than this can find.
    """
    frames = windows.unfold(1, _FRAME, _FRAME) * torch.hann_window(_FRAME, device=windows.device)
    spectra = torch.fft.rfft(frames)[..., _BINS]
    power = (spectra.real.square() + spectra.imag.square())[:, None]
    steady = []
    for shape in _CELLS:
        cells = functional.avg_pool2d(power, shape)[:, 0]
        usual = cells.median(dim=1).values
        usual += _FAINTEST * usual.amax(dim=1, keepdim=True)
        steady.append((cells.amax(dim=1) <= _LEAST_RISE * usual).all(dim=1))
    white = usual.amax(dim=1) <= _MOST_TILT * usual.median(dim=1).values
    tonal = usual.topk(_TONE_BANDS).values.sum(dim=1) >= _TONE_SHARE * usual.sum(dim=1)
    return torch.stack(steady).all(dim=0) & (white | tonal)
