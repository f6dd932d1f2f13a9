"""`uaf fetch`."""

from typing import Annotated, Literal

from typer import Argument


def fetch(what: Annotated[Literal["examples"], Argument(help="What to fetch.")] = "examples") -> None:
    """Download the page's real examples and check their hashes. UAF_NO_FETCH=1 downloads nothing."""
    from uaf.progress import say
    from uaf.web import real_examples

    held = real_examples.fetch()
    say(f"{len(held)} of {len(real_examples.listed())} {what} are in {real_examples.cache_folder()}.")
