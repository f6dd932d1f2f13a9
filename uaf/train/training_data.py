"""Everything that training reads: decoded calls, other sounds, and frozen encoders' embeddings."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.random import Generator

from uaf.cache import cache_key
from uaf.data.rows import Row
from uaf.frontends.frontend import Frontend
from uaf.signal import Floats, backgrounds, synthetic
from uaf.signal.calls import Call
from uaf.signal.chunks import chunks_of, windows
from uaf.signal.inputs import INPUTS, PHOTO_SIDE
from uaf.signal.noise import Noise
from uaf.signal.photo import read_photo, to_pixels
from uaf.signal.scenes import Samples, fill
from uaf.train.augment import crop, vary_photo
from uaf.train.corpus import Corpus
from uaf.train.recipe import Recipe

GENERATED_OTHERS, GENERATED_BACKGROUNDS = range(480), range(480, 600)
_BACKGROUND_S, _SCENES_PER_BACKGROUND, _MOST_BACKGROUNDS = 7, 40, 900
_MEMO_BYTES = 500_000_000


class TrainingData:
    def __init__(
        self, recipe: Recipe, rows: Sequence[Row], negatives: Sequence[Row], cache: Path, device: str
    ):
        self.recipe, self.rows, self.negatives, sound = recipe, rows, negatives, recipe.sound
        self._cache = cache
        cache.mkdir(parents=True, exist_ok=True)
        self.frontends = {
            name: Frontend(stream.features, sound.sample_rate, device, cache)
            for name, stream in recipe.network.streams.items()
        }
        self._memo: dict[tuple[object, ...], Floats] = {}
        if recipe.network.sound_streams:
            self.calls = Corpus.of_rows(rows, sound, cache)
            self.others = Corpus.of_rows(negatives, sound, cache)

    @cached_property
    def generated(self) -> Corpus:
        sound = self.recipe.sound
        stem = self._cache / f"generated-{cache_key(sound.sample_rate, sound.chunk_s, GENERATED_BACKGROUNDS)}"
        return Corpus(stem, sound.sample_rate, self._generate)

    def unmap(self) -> None:
        for each in vars(self).values():
            if isinstance(each, Corpus):
                each.unmap()

    def _generate(self) -> Iterator[list[Floats]]:
        rng, sound = np.random.default_rng(0), self.recipe.sound
        length = round(max(1.5 * sound.chunk_s, 1.2) * sound.sample_rate)
        yield from ([synthetic.other_sound(rng, length, sound.sample_rate)] for _ in GENERATED_OTHERS)
        yield from ([synthetic.hiss_or_hum(rng, length, sound.sample_rate)] for _ in GENERATED_BACKGROUNDS)

    @cached_property
    def whole_negatives(self) -> Corpus:
        return Corpus.of_rows(
            self.negatives, self.recipe.sound.model_copy(update={"anchor": "grid"}), self._cache
        )

    @cached_property
    def unlabelled_calls(self) -> Corpus:
        """The loudest parts of the negatives that are in scope, which are uncut and noisy."""
        loudest = self.recipe.sound.model_copy(update={"range_db": 12, "gap_s": 0.08, "margin_db": 3})
        rows = [row if self.is_in_scope(index) else Row("", "") for index, row in enumerate(self.negatives)]
        return Corpus.of_rows(rows, loudest, self._cache)

    @cached_property
    def _backgrounds(self) -> Corpus:
        fit = (self.recipe.detector or self.recipe).fit
        rate, rng = self.recipe.sound.sample_rate, np.random.default_rng(0)
        scenes = fit.epochs * fit.least_items
        count = min(math.ceil(scenes / _SCENES_PER_BACKGROUND), _MOST_BACKGROUNDS)
        sounds = ([backgrounds.background(rng, _BACKGROUND_S * rate, rate)] for _ in range(count))
        return Corpus(self._cache / f"backgrounds-{cache_key(rate, count)}", rate, lambda: sounds)

    def is_in_scope(self, negative: int) -> bool:
        return self.negatives[negative].label in (self.recipe.gate.in_scope if self.recipe.gate else ())

    def generated_background(self, rng: Generator, length: int) -> Samples:
        corpus = self._backgrounds
        return fill(lambda: corpus.samples(int(rng.integers(len(corpus)))), length, corpus.rate, rng)

    def ambience(self, negatives: Sequence[int], rng: Generator) -> Floats:
        """A window of something to hear behind a call: one of these negatives, or hiss and hum."""
        if negatives and rng.random() < 0.6:
            samples = self.others.draw(int(rng.choice(negatives)), rng)
        else:
            samples = self.generated.samples(GENERATED_BACKGROUNDS[rng.integers(len(GENERATED_BACKGROUNDS))])
        size = self.recipe.sound.chunk_samples
        return np.resize(crop(samples, size, rng), size)

    def chunk_input(self, name: str, piece: int, chance: float, noisy: bool) -> tuple[Floats, float]:
        """A frozen stream's input for one of a call's chunks, and its SNR. Each chunk has one noisy twin."""
        sound, samples = self.recipe.sound, self.calls.samples(piece)
        chunks = list(chunks_of(Call(0, samples), sound))  # type: ignore[arg-type]
        index = int(chance * len(chunks))
        noise = self._noise(piece, index) if noisy else None
        if (found := self._memo.get(key := (name, piece, index, noisy))) is None:
            chunk = next(chunks_of(Call(0, chunks[index].samples.astype(np.float32)), sound))
            heard = noise.add_to_chunk(chunk, sound.sample_rate) if noise else chunk.samples
            found = self._through(name, key, windows([heard], sound.chunk_samples)[0])
        return found, noise.snr_db if noise else np.inf

    def photo_input(self, name: str, row: int, view: int, noisy: bool) -> tuple[Floats, float]:
        """The same for a photo. View 0 is the photo as it is, and the others are augmented."""
        photo, identity = self.rows[row].photo, abs(self.rows[row].fingerprints[-1])
        assert photo is not None
        noise = self._noise(identity, view) if noisy else None
        if (found := self._memo.get(key := (name, row, view, noisy))) is None:
            image = read_photo(photo)
            image = vary_photo(image, np.random.default_rng([identity, view])) if view else image
            pixels = to_pixels(image, PHOTO_SIDE, PHOTO_SIDE)
            found = self._through(name, key, noise.add_to_pixels(pixels) if noise else pixels)
        return found, noise.snr_db if noise else np.inf

    def zero_input(self, name: str) -> Floats:
        shape = INPUTS[self.frontends[name].spec.modality].shape or (self.recipe.sound.chunk_samples,)
        found = self._memo.get((name,))
        return self._through(name, (name,), np.zeros(shape, np.float32)) if found is None else found

    def _noise(self, *identity: int) -> Noise:
        rng = np.random.default_rng(identity)
        return Noise(rng.uniform(*self.recipe.augment.snr_db), seed=int(rng.integers(1 << 30)))

    def _through(self, name: str, key: tuple[object, ...], raw: Floats) -> Floats:
        vector = self.frontends[name](raw[None])[0]
        if self.frontends[name].spec.costly and len(self._memo) * vector.nbytes < _MEMO_BYTES:
            self._memo[key] = vector
        return vector
