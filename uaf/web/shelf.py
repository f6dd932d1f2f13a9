"""The models on offer: the owner's, and a few that visitors have named."""

import threading
from functools import lru_cache

from uaf.checkpoint.locate import HUB_ID, locate
from uaf.checkpoint.untrusted import read_public
from uaf.errors import ModelError
from uaf.predict.model import Model, open_source
from uaf.web.settings import Settings

VISITOR_MODELS_KEPT = 3
_FETCH_WAIT_S = 20


class Shelf:
    def __init__(self, settings: Settings, device: str | None) -> None:
        self.owned: dict[str, Model] = {}
        self._aliases: dict[str, str] = {}
        for given in dict.fromkeys(settings.models):
            source = locate(given)
            model = open_source(source, device)
            key = model.name if source.name in self.owned else source.name
            self.owned[key] = model
            self._aliases |= dict.fromkeys([given, model.name], key)
            self._aliases.setdefault(source.name.split("/")[-1], key)
        if not self.owned:
            raise ModelError("There is no model to offer: name one with --model.")
        self._open, self._device = settings.visitor_models, device
        self._fetching = threading.Lock()
        self._visiting = lru_cache(VISITOR_MODELS_KEPT)(self._fetch)

    def key(self, name: object) -> str:
        """The name under which a model is on offer. No name means the first model."""
        name = str(name or next(iter(self.owned))).strip()
        return name if name in self.owned else self._aliases.get(name, name)

    def get(self, name: object) -> Model:
        """A visitor's text is only ever a Hub id, never a path on this server."""
        key = self.key(name)
        if key in self.owned:
            return self.owned[key]
        if self._open and HUB_ID.fullmatch(key) and ".." not in key:
            return self._visiting(key)
        others = ", or a public owner/name on the Hub" if self._open else ""
        raise ModelError(f"There is no such model here: choose {', '.join(self.owned)}{others}.")

    def _fetch(self, hub_id: str) -> Model:
        if not self._fetching.acquire(timeout=_FETCH_WAIT_S):
            raise ModelError("Another model is being fetched just now: please try again in a moment.")
        try:
            checkpoint, name = read_public(hub_id, [model.config for model in self.owned.values()])
            return Model(checkpoint, name, self._device)
        finally:
            self._fetching.release()
