"""What the owner of a page chooses, and the limits that hold for every visitor and API caller."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from uaf.checkpoint.locate import bundled_names
from uaf.hub.ids import without_address

MAX_FILE_MB = 400
MAX_MINUTES = 60
MAX_STRETCH_S = 180  # of a noise sweep
KEEP_MINUTES = 10  # after an upload's last use
LIVE_WINDOW_S = 6


@dataclass(frozen=True)
class Settings:
    models: Sequence[str]
    examples: str | None = None
    visitor_models: bool = True

    @classmethod
    def from_environment(
        cls,
        models: Sequence[str] | None = None,
        examples: str | None = None,
        visitor_models: bool | None = None,
    ) -> "Settings":
        """What is not given comes from the variables, or else is the default."""
        usual = cls(bundled_names()).with_environment()
        return cls(
            models or usual.models,
            without_address(examples, "datasets/") if examples else usual.examples,
            usual.visitor_models if visitor_models is None else visitor_models,
        )

    def with_environment(self) -> "Settings":
        """Each of UAF_MODELS, UAF_EXAMPLES and UAF_VISITOR_MODELS that is set wins over these settings."""
        models, examples, visitors = (
            os.environ.get(f"UAF_{name}", "").strip() for name in ("MODELS", "EXAMPLES", "VISITOR_MODELS")
        )
        short = {each.split("@")[0].split("/")[-1]: each for each in self.models}  # a Space bundles none
        return Settings(
            [short.get(name, name) for name in map(str.strip, models.split(",")) if name] or self.models,
            without_address(examples, "datasets/") or self.examples,
            visitors.lower() not in ("0", "false", "no", "off") if visitors else self.visitor_models,
        )
