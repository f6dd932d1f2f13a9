"""The switch that stops `uaf fetch`."""

import os


def is_forbidden() -> bool:
    return os.environ.get("UAF_NO_FETCH", "") not in ("", "0")
