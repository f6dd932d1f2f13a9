"""`uaf fetch`."""

import os
from typing import Annotated, Literal

from typer import Argument


def fetch(
    what: Annotated[Literal["examples", "birdnet"], Argument(help="What to fetch.")] = "examples",
) -> None:
    """Download the page's real examples, or BirdNET for world-birds. UAF_NO_FETCH=1 downloads nothing."""
    from uaf.birdnet import download, files
    from uaf.progress import say
    from uaf.web import real_examples

    if what == "examples":
        held = real_examples.fetch()
        say(f"{len(held)} of {len(real_examples.listed())} examples are in {real_examples.cache_folder()}.")
    elif os.environ.get(files.VARIABLE):
        say(f"Nothing was fetched: {files.VARIABLE} names your own copy, {files.find_files().sound_model}.")
    else:
        say(f"BirdNET is in {download.fetch()}.")
        files.require_reader()
