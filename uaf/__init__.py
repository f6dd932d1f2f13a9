"""UAF: what an animal's call means, or which bird it is, and how far to trust the answer."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from uaf.errors import InputError, ModelError, UafError

if TYPE_CHECKING:
    from uaf.adaptation import adapt
    from uaf.predict.model import Model, load
    from uaf.predict.result import Result
    from uaf.signal.noise import Noise

__version__ = "0.1.0"
__all__ = ["InputError", "Model", "ModelError", "Noise", "Result", "UafError", "adapt", "load"]

# Imported on first use, so that `uaf --help` does not wait for torch.
_HOMES = {
    "adapt": "adaptation",
    "load": "predict.model",
    "Model": "predict.model",
    "Result": "predict.result",
    "Noise": "signal.noise",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'uaf' has no attribute '{name}'")
    return getattr(import_module(f"uaf.{_HOMES[name]}"), name)
