"""Labelled data in: manifests, folders, published layouts, checks and group splits."""

from uaf.data.rows import Columns, Dataset
from uaf.data.sources import read_data

__all__ = ["Columns", "Dataset", "read_data"]
