"""What the owner of a page chooses, and the limits that hold for every visitor and API caller."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from uaf.checkpoint.locate import bundled_names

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
        """What is not given comes from UAF_MODELS, UAF_EXAMPLES and UAF_VISITOR_MODELS."""
        listed = [name.strip() for name in os.environ.get("UAF_MODELS", "").split(",") if name.strip()]
        if visitor_models is None:
            visitor_models = os.environ.get("UAF_VISITOR_MODELS", "").lower() not in (
                "0",
                "false",
                "no",
                "off",
            )
        return cls(
            models or listed or bundled_names(), examples or os.environ.get("UAF_EXAMPLES"), visitor_models
        )
