"""Features of where and when a recording was made."""

from typing import ClassVar, Literal

import numpy as np

from uaf.signal import Floats
from uaf.signal.feature_specs import VectorSpec
from uaf.signal.inputs import Modality


class LocationSpec(VectorSpec):
    """A point on a sphere, where the date line is no edge. The week is not used."""

    modality: ClassVar[Modality] = "location"
    kind: Literal["location"] = "location"

    @property
    def costly(self) -> bool:
        return False

    def compute(self, inputs: Floats, rate: int, device: str) -> Floats:
        north, east = np.radians(inputs[:, :2]).T
        return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], 1)


class PlaceSpec(VectorSpec):
    """Latitude, longitude and week as they are, for a range model."""

    modality: ClassVar[Modality] = "location"
    kind: Literal["place"] = "place"

    @property
    def costly(self) -> bool:
        return False
