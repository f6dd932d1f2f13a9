"""The kinds of input that a stream can take. Each has the name of its column in a row of data."""

from typing import Literal, NamedTuple

Modality = Literal["audio", "photo", "location"]
PHOTO_SIDE = 224


class Input(NamedTuple):
    noun: str
    in_data: str  # what a data set must have for it
    shape: tuple[int, ...] | None  # of one input as a stream gets it; for sound, that of the model's chunks
    alone: bool  # it can be answered without another, and can take noise


INPUTS: dict[Modality, Input] = {
    "audio": Input("sound", "recordings", None, alone=True),
    "photo": Input("photo", "photos", (3, PHOTO_SIDE, PHOTO_SIDE), alone=True),  # from 0 to 1
    "location": Input("location", "latitude and longitude", (3,), alone=False),  # see place.py
}
