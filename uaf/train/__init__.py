"""Fit and tune models. This needs the `train` extra."""

from uaf.train.loop import Hardware
from uaf.train.run import Setup, train
from uaf.train.tune import tune

__all__ = ["Hardware", "Setup", "train", "tune"]
