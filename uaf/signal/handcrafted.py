"""The bird paper's hand-crafted features: the mean and deviation of each over a window."""

from collections.abc import Callable, Sequence

import librosa
import numpy as np

from uaf.signal import Floats

_FFT_SIZE, _HOP, _CEPSTRA, _GAMMATONES = 1024, 512, 20, 48


def describe(windows: Floats, rate: int, sets: Sequence[str]) -> Floats:
    """One vector for each window."""
    return np.stack([_describe_one(window, rate, sets) for window in librosa.util.normalize(windows, axis=1)])


def _describe_one(window: Floats, rate: int, sets: Sequence[str]) -> Floats:
    magnitude = np.abs(librosa.stft(window, n_fft=_FFT_SIZE, hop_length=_HOP))
    tracks = np.concatenate([_SETS[name](window, magnitude, rate) for name in sets])
    return np.concatenate([tracks.mean(axis=1), tracks.std(axis=1)]).astype(np.float32)


def _cepstral(window: Floats, magnitude: Floats, rate: int) -> Floats:
    mel = librosa.feature.melspectrogram(S=magnitude**2, sr=rate, n_mels=64)
    return librosa.feature.mfcc(S=librosa.power_to_db(mel), n_mfcc=_CEPSTRA)


def _spectral(window: Floats, magnitude: Floats, rate: int) -> Floats:
    flux = np.linalg.norm(np.diff(magnitude, prepend=magnitude[:, :1]), axis=0, keepdims=True)
    return np.concatenate(
        [
            librosa.feature.zero_crossing_rate(window, frame_length=_FFT_SIZE, hop_length=_HOP),
            librosa.feature.spectral_centroid(S=magnitude, sr=rate),
            librosa.feature.spectral_rolloff(S=magnitude, sr=rate),
            flux,
            librosa.feature.chroma_stft(S=magnitude**2, sr=rate, tuning=0.0),
        ]
    )


def _gfcc(window: Floats, magnitude: Floats, rate: int) -> Floats:
    """Cepstra of cube-root energies in fourth-order gammatone filters, spaced on the ERB scale."""
    corner = 228.8
    centres = (np.geomspace(50 + corner, rate / 2 + corner, _GAMMATONES) - corner)[:, None]
    widths = 1.019 * 24.7 * (1 + centres / corner)
    bank = (1 + ((np.fft.rfftfreq(_FFT_SIZE, 1 / rate) - centres) / widths) ** 2) ** -4
    return librosa.feature.mfcc(S=np.cbrt(bank @ magnitude**2), n_mfcc=_CEPSTRA)


_SETS: dict[str, Callable[[Floats, Floats, int], Floats]] = {
    "cepstral": _cepstral,
    "spectral": _spectral,
    "gfcc": _gfcc,
}
