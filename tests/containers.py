"""Generated sound in the containers that recorders, phones and editors write."""

import av
import numpy as np

RATE = 16_000


def marked(seconds, marks, rate=RATE, hiss=0.003):
    """Faint hiss, with a loud beep of 0.2 s at each mark."""
    samples = np.random.default_rng(0).normal(0, hiss, round(seconds * rate))
    beep = 0.5 * np.sin(2 * np.pi * 440 * np.arange(rate // 5) / rate)
    for mark in marks:
        samples[round(mark * rate) :][: len(beep)] += beep
    return samples.astype(np.float32)


def marks_in(samples, rate=RATE):
    loud = np.flatnonzero(np.abs(samples) > 0.2)
    return (loud[np.diff(loud, prepend=-rate) > rate // 4] / rate).tolist()


def packets(stream, samples, rate, shift=lambda seconds: 0):
    """The encoded sound. `shift` gives the seconds by which a packet is late, or None to drop it."""
    frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
    frame.sample_rate, frame.pts = rate, 0
    for packet in stream.encode(frame) + stream.encode(None):
        if (late := shift(float(packet.pts * packet.time_base))) is not None:
            packet.pts = packet.dts = packet.pts + round(late / packet.time_base)
            yield packet


def write(path, codec, samples, rate=RATE, layout="mono", shift=lambda seconds: 0, video_s=0, **options):
    with av.open(path, "w", options=options) as container:
        sound, encoded = container.add_stream(codec, rate, layout=layout), []
        if video_s:
            video = container.add_stream("mpeg4", 2, width=32, height=32)
        container.start_encoding()
        for number in range(2 * video_s):
            picture = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
            picture.pts = number
            encoded += video.encode(picture)
        encoded += packets(sound, samples, rate, shift)
        container.mux(sorted(encoded, key=lambda packet: packet.dts * packet.time_base))
    return path


def join(path, *parts):
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path
