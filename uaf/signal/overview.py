"""A spectrogram of bounded size for a recording of any length, built as its blocks go by."""

from collections.abc import Iterable, Iterator

import numpy as np

from uaf.signal import Floats
from uaf.signal.features import mel_bank

BANDS = 80
_MOST_COLUMNS = 900
_WINDOW_S, _FIRST_HOP_S = 0.024, 0.003
_FRAMES_PER_COLUMN = 8  # a wide column is sampled, not covered


class Overview:
    """`power` is (columns, bands), scaled so that white noise of variance 1 gives 1 in every band."""

    def __init__(self, rate: int) -> None:
        self.rate, self._size = rate, round(_WINDOW_S * rate)
        self._hop, self._frames = round(_FIRST_HOP_S * rate), 1  # a column is so many frames
        bank = mel_bank(rate, self._size, BANDS)
        self._window = np.hanning(self._size).astype(np.float32)
        self._widths = bank.sum(axis=0)
        self._bank = bank / self._widths.clip(1e-6) / np.square(self._window).sum()
        self._held = np.zeros(self._size // 2, np.float32)
        self.power = np.zeros((0, BANDS), np.float32)

    @property
    def column_s(self) -> float:
        return self._hop * self._frames / self.rate

    def deviation(self, power: Floats) -> Floats:
        """The signal's deviation in each column of a picture like this one."""
        return np.sqrt(power @ self._widths / self._widths.sum())

    def watch(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        for block in blocks:
            self._add(block - block.mean() if len(block) else block)
            yield block
        self._add(np.zeros(self._size + self._hop * self._frames, np.float32))

    def _add(self, block: Floats) -> None:
        self._held = np.concatenate([self._held, block])
        while len(self.power) + len(self._held) // (self._hop * self._frames) > _MOST_COLUMNS:
            if len(self.power) % 2 and not self._take(1):
                break
            self.power = self.power.reshape(-1, 2, BANDS).mean(axis=1)
            if self._frames < _FRAMES_PER_COLUMN:
                self._frames *= 2
            else:
                self._hop *= 2
        self._take(len(self._held))

    def _take(self, most: int) -> int:
        step = self._hop * self._frames
        count = min(max(len(self._held) - self._size, 0) // step, most)
        if count:
            frames = np.lib.stride_tricks.sliding_window_view(self._held, self._size)[
                : count * step : self._hop
            ]
            power = np.square(np.abs(np.fft.rfft(frames * self._window))) @ self._bank
            self.power = np.concatenate([self.power, power.reshape(count, -1, BANDS).mean(axis=1)])
            self._held = self._held[count * step :]
        return count
