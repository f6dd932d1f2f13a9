"""Refit a model's light parts to a few labelled calls. It needs none of the training tools."""

from uaf.adaptation.comparison import Comparison
from uaf.adaptation.run import Adaptation, adapt

__all__ = ["Adaptation", "Comparison", "adapt"]
