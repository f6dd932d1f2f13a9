"""The models on offer: the owner's, and a few that visitors have named."""

import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass

from uaf.checkpoint.locate import Source, locate, read_config
from uaf.checkpoint.untrusted import public_name, read_public
from uaf.errors import ModelError
from uaf.hub.client import HubUnavailableError
from uaf.hub.ids import HUB_ID, without_address
from uaf.predict.model import Model, open_source
from uaf.progress import say
from uaf.web.settings import Settings

VISITOR_MODELS_KEPT = 3
_FRESH_S = 30  # then the Hub is asked again which commit a name stands for
_MOST_FETCHES = 4
_MOST_WAITING = 16


@dataclass(frozen=True)
class _Fetched:
    model: Model
    checked: float


class ModelCache:
    def __init__(self, settings: Settings, device: str | None) -> None:
        self.owned: dict[str, Model] = {}
        self._aliases: dict[str, str] = {}
        for given in dict.fromkeys(map(without_address, settings.models)):
            source = locate(given)
            if not (model := _open_if_possible(source, device, alone=len(settings.models) == 1)):
                continue
            key = model.name if source.name in self.owned else source.name
            self.owned[key] = model
            self._aliases |= dict.fromkeys([given, model.name], key)
            self._aliases.setdefault(source.name.split("/")[-1], key)
        if not self.owned:
            raise ModelError("There is no model to offer: name one with --model.")
        self._open, self._device = settings.visitor_models, device
        self._lock = threading.Lock()  # never held while the Hub is asked
        self._fetched: dict[str, _Fetched] = {}  # the one used last comes last
        self._fetching: dict[str, Future[Model]] = {}
        self._waiting = threading.Semaphore(_MOST_WAITING)

    def key(self, name: object) -> str:
        """The name under which a model is on offer. No name means the first model."""
        name = without_address(str(name or next(iter(self.owned))).strip())
        return name if name in self.owned else self._aliases.get(name, name)

    def get(self, name: object) -> Model:
        """A visitor's text is only ever a Hub id, never a path on this server."""
        key = self.key(name)
        if key in self.owned:
            return self.owned[key]
        if self._open and HUB_ID.fullmatch(key) and ".." not in key:
            return self._visitor_model(key)
        others = ", or a public owner/name on the Hub" if self._open else ""
        raise ModelError(f"There is no such model here: choose {', '.join(self.owned)}{others}.")

    def _visitor_model(self, hub_id: str) -> Model:
        """Requests for one model share one fetch, and wait for no other model's."""
        with self._lock:
            shared, full = self._fetching.get(hub_id), len(self._fetching) >= _MOST_FETCHES
            if known := self._fetched.pop(hub_id, None):
                self._fetched[hub_id] = known
                if shared or full or time.monotonic() - known.checked < _FRESH_S:
                    return known.model
            if (full and not shared) or not self._waiting.acquire(blocking=False):
                raise ModelError("Other models are being fetched just now: please try again in a moment.")
            outcome = self._fetching.setdefault(hub_id, Future())
        try:
            if not shared:
                self._settle(outcome, hub_id, known.model if known else None)
            return outcome.result()
        finally:
            self._waiting.release()

    def _settle(self, outcome: Future[Model], hub_id: str, known: Model | None) -> None:
        try:
            outcome.set_result(self._newest(hub_id, known))
        except Exception as error:
            outcome.set_exception(error)
        with self._lock:
            del self._fetching[hub_id]
            self._fetched.pop(hub_id, None)
            if not outcome.exception():
                self._fetched[hub_id] = _Fetched(outcome.result(), time.monotonic())
            self._fetched = dict(list(self._fetched.items())[-VISITOR_MODELS_KEPT:])

    def _newest(self, hub_id: str, known: Model | None) -> Model:
        try:
            name = public_name(hub_id)
            if known and known.name == name:
                return known
            return Model(read_public(name, [each.config for each in self.owned.values()]), name, self._device)
        except HubUnavailableError:
            if known:
                return known
            raise


def _open_if_possible(source: Source, device: str | None, alone: bool) -> Model | None:
    """A page with other models carries on without one that lacks BirdNET."""
    try:
        return open_source(source, device)
    except ModelError as error:
        if alone or not read_config(source).uses_birdnet:
            raise
        say(f"{source.name} is not offered. {error}")
        return None
