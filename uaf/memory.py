"""The one process-wide setting that loading a model makes."""

import numpy as np

_REUSED_BYTES = 31 << 20


def reuse_freed_memory() -> None:
    """Once glibc has freed a block this large, it keeps smaller ones, so batches map no fresh pages."""
    np.empty(_REUSED_BYTES, np.uint8)
