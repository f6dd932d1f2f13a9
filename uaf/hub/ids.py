"""Hub ids, and the addresses that people paste in their place."""

import re
from urllib.parse import unquote

HUB_ID = re.compile(r"(?P<repo>\w[\w.-]{0,95}/\w[\w.-]{0,95})(@(?P<revision>\w[\w./-]{0,99}))?", re.ASCII)
_ADDRESS = re.compile(
    r"(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co/(?P<kind>spaces/|datasets/)?(?P<repo>[\w.-]+/[\w.-]+)"
    r"(?:/(?:tree|commit)/(?P<revision>[^?#]*[^?#/]))?/?(?:[?#].*)?"
)


def without_address(name: str, kind: str | None = None) -> str:
    """The Hub id in a pasted address of a model (or of `spaces/` or `datasets/`). Other text is kept."""
    address = _ADDRESS.fullmatch(name)
    if not address or address["kind"] != kind:
        return name
    return "@".join(filter(None, [address["repo"], unquote(address["revision"] or "")]))
