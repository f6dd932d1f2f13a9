"""The base of every section of a config or recipe."""

from pydantic import BaseModel, ConfigDict, ValidationError


class Spec(BaseModel):
    """Immutable settings that reject unknown keys, so that a typo never passes as a default."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True, protected_namespaces=()
    )


def explain(error: ValidationError) -> str:
    """The first few problems with some settings, on one line."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc'])) or 'settings'}: {problem['msg']}"
        for problem in error.errors()[:3]
    )
