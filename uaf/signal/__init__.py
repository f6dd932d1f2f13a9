"""Files to arrays: decoding, call finding, chunking, noise and features."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
