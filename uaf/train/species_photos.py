"""A species model's photo stream: a logistic regression on views of each photo, with a class for the rest.

Photos of known species are often tight crops and those of others wide shots, so both are shown both ways.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image
from torch import Tensor
from torch.nn import functional

from uaf.data.rows import Row
from uaf.frontends.photo import PhotoSpec, frozen_photo_encoder
from uaf.nn.encoders import Dense
from uaf.nn.fusion import ANOTHER, EXTRA_OUTPUTS, OTHER_SOUND
from uaf.predict.framing import closer_views, needs_closer_look
from uaf.progress import track
from uaf.signal import Floats
from uaf.signal.inputs import PHOTO_SIDE
from uaf.signal.noise import Noise
from uaf.signal.photo import read_photo, to_pixels
from uaf.train.augment import from_afar, vary_photo
from uaf.train.species import StreamLearner
from uaf.train.statistics import set_scale, subject_direction
from uaf.train.training_data import TrainingData

_FAR, _PART, _NOISY = np.cumsum([0.45, 0.2, 0.15])  # the shares of well-framed photos with such a view
_STEPS = 150
Viewer = Callable[[Image.Image, Generator, Row], Iterator[Floats]]


class SpeciesPhotos:
    """Each view is embedded once, however many fits use it."""

    def __init__(self, data: TrainingData, name: str, labels: Sequence[str]) -> None:
        self.data, self.labels, self._frontend = data, labels, data.frontends[name]
        self._vectors: dict[tuple[str, int], Tensor] = {}
        self._sizes: dict[int, tuple[int, int]] = {}

    def fit(self, learner: StreamLearner, rows: Sequence[int], negatives: Sequence[int], anew: bool) -> None:
        """Unless it starts `anew`, its weights are drawn towards those that it came with."""
        data, stream, extra = self.data, learner.stream, len(self.labels) + len(EXTRA_OUTPUTS)
        classes = {data.rows[row]: self.labels.index(data.rows[row].label) for row in rows}
        for row in (data.negatives[index] for index in negatives):
            classes[row] = extra + (ANOTHER if row.other_species else OTHER_SOUND)
        photos = list({row.fingerprints[-1]: row for row in classes if row.photo}.values())
        if not photos:
            return
        truth = torch.tensor([classes[row] for row in photos])
        whole = torch.cat([self._embed(row, self._whole) for row in track(photos, "Seeing photos")])
        _set_prototypes(stream.prototypes, whole, truth.where(truth < len(self.labels), -1))
        framed, views = whole.clone(), []
        for index, row in enumerate(track(photos, "Framing photos")):
            familiarity = float(stream.familiarity(whole[index : index + 1]))
            wide = needs_closer_look(self._sizes[row.fingerprints[-1]], familiarity)
            further = self._embed(row, self._closer if wide else self._varied)
            framed[index] = further[0] if wide else whole[index]
            views.append(torch.cat([whole[index : index + 1], further]))
        _set_prototypes(stream.prototypes, framed, truth.where(truth != extra + OTHER_SOUND, -1))
        stream.locator.copy_(self._locator)
        vectors, truth = torch.cat(views), truth.repeat_interleave(torch.tensor(list(map(len, views))))
        if anew and isinstance(stream.encoder, Dense):
            set_scale(stream.encoder, vectors[..., None], truth)
        _regress(learner.eval(), vectors, truth, data.recipe.species.photo_penalty, anew)

    @cached_property
    def _locator(self) -> Tensor:
        """It takes no labels, so the folds share it."""
        photos = [row.photo for row in self.data.rows if row.photo]
        return subject_direction(self._spec, photos, self._frontend.device)

    @property
    def _spec(self) -> PhotoSpec:
        assert isinstance(self._frontend.spec, PhotoSpec)
        return self._frontend.spec

    def _embed(self, row: Row, viewer: Viewer) -> Tensor:
        assert row.photo is not None
        if (key := (viewer.__name__, identity := row.fingerprints[-1])) not in self._vectors:
            image = read_photo(row.photo)
            self._sizes[identity] = image.size
            views = list(viewer(image, np.random.default_rng(abs(identity)), row))
            self._vectors[key] = torch.tensor(self._frontend(np.stack(views))) if views else torch.zeros(0)
        return self._vectors[key]

    def _whole(self, image: Image.Image, rng: Generator, row: Row) -> Iterator[Floats]:
        yield _pixels(image)

    def _closer(self, image: Image.Image, rng: Generator, row: Row) -> Iterator[Floats]:
        device = self._frontend.device
        encoder = frozen_photo_encoder(self._spec.model, device)
        with torch.no_grad():
            yield from map(_pixels, closer_views(image, encoder, self._locator.to(device)))

    def _varied(self, image: Image.Image, rng: Generator, row: Row) -> Iterator[Floats]:
        """Only known species get noise, so that noise never means another one."""
        if (fate := rng.random()) < _FAR:
            yield _pixels(from_afar(image, rng))
        elif fate < _PART:
            yield _pixels(vary_photo(image, rng, (0.45, 0.75)))
        elif fate < _NOISY and row.label in self.labels:
            noise = Noise(rng.uniform(*self.data.recipe.augment.snr_db), seed=int(rng.integers(1 << 30)))
            yield noise.add_to_pixels(_pixels(image))


def _pixels(image: Image.Image) -> Floats:
    return to_pixels(image, PHOTO_SIDE, PHOTO_SIDE)


def _set_prototypes(prototypes: Tensor, vectors: Tensor, classes: Tensor) -> None:
    """A class below 0 is left out."""
    totals = torch.zeros_like(prototypes)
    totals.index_add_(0, classes[classes >= 0], functional.normalize(vectors[classes >= 0]))
    prototypes.copy_(functional.normalize(totals))


def _regress(learner: StreamLearner, vectors: Tensor, truth: Tensor, penalty: float, anew: bool) -> None:
    weights = list(learner.parameters())
    expected = [each.detach() * (not anew) for each in weights]
    optimizer = torch.optim.LBFGS(weights, max_iter=_STEPS, history_size=10, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        change = sum((each - start).square().sum() for each, start in zip(weights, expected, strict=True))
        total = functional.cross_entropy(learner(vectors)[0], truth) + penalty / 2 * change
        total.backward()
        return total

    optimizer.step(loss)
