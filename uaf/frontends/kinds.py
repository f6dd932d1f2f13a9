"""Every kind of features. A config only picks one of this package's classes: it never names code."""

import operator
import pkgutil
from functools import reduce
from importlib import import_module
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from uaf import frontends
from uaf.signal.feature_specs import MelSpec, VectorSpec, WaveformSpec

if TYPE_CHECKING:
    FeatureSpec = WaveformSpec | MelSpec | VectorSpec
else:
    for _module in pkgutil.iter_modules(frontends.__path__):
        import_module(f"{frontends.__name__}.{_module.name}")
    _KINDS = reduce(operator.or_, VectorSpec.__subclasses__(), WaveformSpec | MelSpec)
    FeatureSpec = Annotated[_KINDS, Field(discriminator="kind")]
