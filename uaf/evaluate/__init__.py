"""Metrics, calibration, robustness and the report."""

from uaf.evaluate.run import evaluate

__all__ = ["evaluate"]
