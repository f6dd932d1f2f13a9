"""Run the encoders: chunks, a photo or a location in, evidence out."""

import datetime
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, islice, pairwise
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from uaf.checkpoint.store import Checkpoint
from uaf.errors import InputError
from uaf.frontends.frontend import Frontend
from uaf.frontends.photo import PhotoSpec, frozen_photo_encoder
from uaf.nn.fusion import StreamOutput
from uaf.nn.network import BACKGROUND, CALL, OTHER
from uaf.nn.stream import KnownMaps
from uaf.parallel import in_batches
from uaf.predict.detect import detect_calls, detect_in_clips
from uaf.predict.evidence import EncodedPhoto, EncodedSound, Screening
from uaf.predict.framing import WELL_FRAMED, closer_views, needs_closer_look
from uaf.predict.species import screen_windows
from uaf.signal import Floats
from uaf.signal.calls import Call
from uaf.signal.chunks import Chunk, chunks_of, cut_chunks, windows
from uaf.signal.inputs import PHOTO_SIDE
from uaf.signal.noise import Noise
from uaf.signal.photo import to_pixels
from uaf.signal.place import Location, place_row
from uaf.signal.steady import is_steady

_BATCH_SAMPLES = {"cpu": 1_500_000, "cuda": 1 << 22}
_SILENT = 1e-7
_CLEAR_CALL = 1  # log-odds


class StreamEncoder:
    def __init__(self, checkpoint: Checkpoint, device: str, cache: Path | None) -> None:
        self.network, self.gate, self.device = checkpoint.network, checkpoint.gate, device
        self.detector = checkpoint.detector
        self.sound, self.spec = checkpoint.config.sound, checkpoint.config.network
        self.batch = max(_BATCH_SAMPLES.get(device[:4], _BATCH_SAMPLES["cpu"]) // self.sound.chunk_samples, 1)
        # A GPU takes one batch at a time, and a large frozen encoder shares its own work among the cores.
        self.parallel = device == "cpu" and not any(
            self.spec.streams[name].features.costly for name in self.spec.sound_streams
        )
        self._bounds_familiarity = "audio" in checkpoint.config.trust.familiar_from
        self._frontends = {
            name: Frontend(stream.features, self.sound.sample_rate, device, cache)
            for name, stream in self.spec.streams.items()
        }

    def noise_targets(self) -> dict[str, list[str]]:
        """Each value that `Noise.on` can take, with the streams that it reaches."""
        groups = self.spec.main_inputs
        return {name: [name] for names in groups.values() for name in names} | dict(groups.items())

    def noisy_streams(self, noise: Noise | None) -> list[str]:
        if noise is None:
            return []
        targets = self.noise_targets()
        if noise.on not in targets:
            raise InputError(f"This model takes noise on {', '.join(targets)}, not on '{noise.on}'.")
        return targets[noise.on]

    def chunks(self, blocks: Iterable[Floats]) -> Iterator[Chunk]:
        """Samples at the model's rate to the chunks of their calls."""
        if self.detector is None:
            return cut_chunks(blocks, self.sound)
        return self._cut(detect_calls(blocks, self.detector, self.sound.sample_rate))

    def _cut(self, calls: Iterable[Call]) -> Iterator[Chunk]:
        return (chunk for call in calls for chunk in chunks_of(call, self.sound))

    def encode_sound(self, chunks: Iterable[Chunk], noise: Noise | None = None) -> Iterator[EncodedSound]:
        """Any number of chunks, a batch at a time."""
        chunks, noisy = iter(chunks), set(self.noisy_streams(noise))
        if self._bounds_familiarity or self.spec.scores_species:  # which is judged before any noise
            noisy.discard(self.spec.familiarity_stream)
        clean = [name for name in self.spec.sound_streams if name not in noisy]

        def hear(batch: list[Chunk]) -> EncodedSound:
            heard = self._encode_batch(batch, clean)
            return self.encode_noisy_sound(noise, batch, heard) if noise else heard

        if self.parallel:
            return in_batches(hear, chunks, self.batch)
        return map(hear, iter(lambda: list(islice(chunks, self.batch)), []))

    def encode_clips(
        self, clips: Sequence[Floats], noise: Noise | None
    ) -> tuple[list[EncodedSound], list[slice]]:
        """Many short recordings in shared batches: at most one run, and each one's rows."""
        if self.detector is None:
            chunks = [list(cut_chunks([clip], self.sound)) for clip in clips]
        else:
            found = detect_in_clips(clips, self.detector, self.sound.sample_rate)
            chunks = [list(self._cut(calls)) for calls in found]
        runs = list(self.encode_sound(chain(*chunks), noise))
        bounds = pairwise(accumulate(map(len, chunks), initial=0))
        return runs and [EncodedSound.join(runs)], [slice(*each) for each in bounds]

    @torch.inference_mode()
    def _encode_batch(self, chunks: Sequence[Chunk], names: Sequence[str]) -> EncodedSound:
        """The clean sound through these streams. It counts as familiar if none of them judges that."""
        known: KnownMaps = {}
        clean, seconds = self._windows(chunks, None)
        encoded = {name: self._encode(name, clean, seconds, known) for name in names}
        judge, familiarity = self.spec.familiarity_stream, np.ones(len(chunks), np.float32)
        if judge in encoded:
            familiarity = self.network.familiarity(judge, encoded[judge][1]).cpu().numpy()
        times = (
            np.array([(each.start, each.start + len(each.samples), *each.call) for each in chunks])
            / self.sound.sample_rate
        )
        scores = np.array([each.score for each in chunks], np.float32)
        silent = clean.max(axis=1) < _SILENT
        if self.spec.scores_species:
            gate, background, familiarity = screen_windows(encoded[judge][0].logits)
            # Hiss can pass for a faint call or another sound, and so can the cut ends of a short recording.
            doubtful = (gate < _CLEAR_CALL) & ((gate > 0) | (background < 0.5))
            doubtful |= [len(each.samples) < clean.shape[1] for each in chunks]
            if doubtful.any():
                rows = torch.from_numpy(clean[doubtful])
                silent[doubtful] |= is_steady(rows, self.sound.sample_rate).numpy()
            gate[silent] = -np.inf
        else:
            gate, background = self._screen(clean, known)
        screening = Screening(
            times[:, :2], times[:, 2:], scores, gate, np.maximum(background, silent), familiarity
        )
        return EncodedSound(screening, {name: encoded[name][0] for name in names})

    @torch.inference_mode()
    def encode_noisy_sound(self, noise: Noise, chunks: Sequence[Chunk], clean: EncodedSound) -> EncodedSound:
        """A batch of chunks that was heard clean, again with noise. Only the streams that it reaches run."""
        if not (names := set(self.spec.sound_streams).intersection(self.noisy_streams(noise))):
            return clean
        with_noise, seconds = self._windows(chunks, noise)
        noisy = {name: self._encode(name, with_noise, seconds)[0] for name in names}
        return replace(clean, outputs=clean.outputs | noisy)

    def _windows(self, chunks: Sequence[Chunk], noise: Noise | None) -> tuple[Floats, torch.Tensor]:
        """Each chunk's window, and the length of its whole call in seconds."""
        rate = self.sound.sample_rate
        pieces = [noise.add_to_chunk(chunk, rate) if noise else chunk.samples for chunk in chunks]
        seconds = [(chunk.call[1] - chunk.call[0]) / rate for chunk in chunks]
        return windows(pieces, self.sound.chunk_samples), torch.tensor(seconds, device=self.device)

    def _screen(self, clean: Floats, known: KnownMaps) -> tuple[Floats, Floats]:
        """Each window's log-odds of being this model's animal, and its chance of being mere background."""
        if self.gate is None:
            return np.zeros(len(clean), np.float32), np.zeros(len(clean), np.float32)
        inputs = torch.from_numpy(clean).to(self.device)
        logits = self.gate.fuse(
            {name: self.gate.encode(name, inputs, known=known)[0] for name in self.gate.names}
        ).logits
        # Without a detector, chunks of background are dropped first, so only other sounds are left to beat.
        rivals = logits[:, [BACKGROUND, OTHER] if self.detector else [OTHER]].logsumexp(dim=1)
        background = logits.softmax(dim=1)[:, BACKGROUND].cpu().numpy()
        return (logits[:, CALL] - rivals).cpu().numpy(), background

    @torch.inference_mode()
    def frame(self, image: Image.Image) -> tuple[Floats, EncodedPhoto]:
        """The pixels of the view that looks most like the training photos, and what it shows."""
        pixels = to_pixels(image, PHOTO_SIDE, PHOTO_SIDE)
        views = [(pixels, self.encode_photo(pixels))]
        (name,) = self.spec.inputs["photo"]
        spec = self.spec.streams[name].features
        assert isinstance(spec, PhotoSpec)
        if spec.frozen and needs_closer_look(image.size, views[0][1].familiarity):
            encoder = frozen_photo_encoder(spec.model, self.device)
            for view in closer_views(image, encoder, self.network.stream(name).locator):
                pixels = to_pixels(view, PHOTO_SIDE, PHOTO_SIDE)
                views.append((pixels, self.encode_photo(pixels)))
                if views[-1][1].familiarity >= WELL_FRAMED:
                    break
        return max(views, key=lambda view: view[1].familiarity)

    @torch.inference_mode()
    def encode_noisy_photo(self, pixels: Floats, clean: EncodedPhoto, noise: Noise | None) -> EncodedPhoto:
        """What a framed photo shows under noise, if the noise is on the photo."""
        if noise is None or not clean.outputs.keys() & self.noisy_streams(noise):
            return clean
        noisy = self.encode_photo(noise.add_to_pixels(pixels))
        return EncodedPhoto(noisy.outputs, min(noisy.familiarity, clean.familiarity))

    @torch.inference_mode()
    def encode_photo(self, pixels: Floats) -> EncodedPhoto:
        (name,) = self.spec.inputs["photo"]
        output, signature = self._encode(name, pixels[None])
        return EncodedPhoto({name: output}, float(self.network.familiarity(name, signature)))

    @torch.inference_mode()
    def place(self, location: Location | None, date: datetime.date | None = None) -> dict[str, StreamOutput]:
        """A date says nothing without a location."""
        if location is None or not (name := self.spec.location_stream):
            return {}
        return {name: self._encode(name, place_row(location, date)[None])[0]}

    def _encode(
        self, name: str, inputs: Floats, seconds: torch.Tensor | None = None, known: KnownMaps | None = None
    ) -> tuple[StreamOutput, torch.Tensor]:
        features = torch.from_numpy(self._frontends[name](inputs)).to(self.device)
        return self.network.encode(name, features, seconds, known)
