"""A second view of each window, with its steady background turned down."""

import torch
from torch import Tensor
from torch.nn import functional

_HOP = 256  # frames are twice as long
_EVERY = 4  # the background is measured on every fourth frame
_BACKGROUND = 0.4  # the quantile of each frequency's level that counts as background
_OVERSUBTRACTION = 1.5
_LEAST_GAIN = 0.2


def denoised(windows: Tensor) -> Tensor:
    """Spectral subtraction. The silence around a short sound does not count as its background."""
    length = windows.shape[1]
    taper = torch.hann_window(2 * _HOP, device=windows.device).sqrt()
    frames = functional.pad(windows, (_HOP, _HOP + -length % _HOP)).unfold(1, 2 * _HOP, _HOP)
    spectra = torch.view_as_real(torch.fft.rfft(frames * taper))
    levels = (spectra[..., 0].square() + spectra[..., 1].square()).sqrt_()
    gains = (_background(levels[:, ::_EVERY]) * -_OVERSUBTRACTION / levels.add_(1e-15)).add_(1)
    frames = torch.fft.irfft(torch.view_as_complex(spectra) * gains.clamp_(min=_LEAST_GAIN)).mul_(taper)
    return (frames[:, 1:, :_HOP] + frames[:, :-1, _HOP:]).flatten(1)[:, :length]


def _background(levels: Tensor) -> Tensor:
    silent = (levels.amax(dim=2) == 0).sum(dim=1)
    ranks = (silent + _BACKGROUND * (levels.shape[1] - 1 - silent)).long()
    rows = (
        each.T.contiguous().kthvalue(rank + 1).values
        for each, rank in zip(levels, ranks.tolist(), strict=True)
    )
    return torch.stack(list(rows))[:, None]
