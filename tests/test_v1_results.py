"""Results and journals that release 0.1.0 wrote go on in their own columns."""

import uaf
from tests.helpers import ROOT

V1 = ROOT / "tests" / "v1"


def test_a_version_1_checkpoint_keeps_its_name():
    assert uaf.load(V1 / "model").name == "model@3a004867f8af"
