"""Samples to a file: for playback, examples, and teaching models to ignore codecs."""

from pathlib import Path

import av
import numpy as np
from av.audio.stream import AudioStream

from uaf.signal import Floats


def write_audio(
    path: Path, samples: Floats, rate: int, codec: str = "pcm_s16le", bit_rate: int | None = None
) -> Path:
    """Write mono samples. The container follows the suffix; the rate moves to one the codec takes."""
    allowed = av.Codec(codec, "w").audio_rates or [rate]
    codec_rate = min((each for each in allowed if each >= rate), default=max(allowed))
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream(codec, rate=codec_rate, layout="mono")
        assert isinstance(stream, AudioStream)
        if bit_rate:
            stream.bit_rate = bit_rate
        mono = np.ascontiguousarray(samples, np.float32)[None]
        frame = av.AudioFrame.from_ndarray(mono, format="flt", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path
