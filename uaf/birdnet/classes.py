"""BirdNET's classes, and which of them are birds."""

from pathlib import Path
from typing import NamedTuple

from uaf.errors import ModelError

_AMPHIBIANS = (
    "Acris Anaxyrus Dryophytes Eleutherodactylus Gastrophryne Hyliola Incilius Lithobates Pseudacris "
    "Scaphiopus Spea"
)
_INSECTS = (
    "Allonemobius Amblycorypha Anaxipha Apis Atlanticus Conocephalus Cyrtoxipha Eunemobius Gryllus "
    "Miogryllus Neoconocephalus Neonemobius Oecanthus Orchelimum Orocharis Phyllopalpus Pterophylla Scudderia"
)
_MAMMALS = "Alouatta Canis Odocoileus Sciurus Tamias Tamiasciurus"
_OTHER_GENERA = frozenset(f"{_AMPHIBIANS} {_INSECTS} {_MAMMALS}".split())


class BirdnetClass(NamedTuple):
    scientific: str
    common: str

    @property
    def is_bird(self) -> bool:
        """A sound such as `Engine` or `Human vocal` has the same words for both names."""
        return self.scientific != self.common and self.scientific.partition(" ")[0] not in _OTHER_GENERA


def read_classes(path: Path) -> list[BirdnetClass]:
    """In the order of the network's outputs."""
    try:
        lines = filter(None, map(str.strip, path.read_text("utf-8-sig").splitlines()))
        return [BirdnetClass(*line.split("_")) for line in lines]
    except (OSError, ValueError, TypeError):
        raise ModelError(
            f"{path.name} is not BirdNET's labels: lines of 'Scientific name_Common name' in UTF-8."
        ) from None
