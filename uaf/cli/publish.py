"""`uaf app`, `uaf push` and `uaf deploy`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, confirm

from uaf.cli.predict import MODEL_HELP

Models = Annotated[
    list[str] | None, Option(help=f"{MODEL_HELP} Repeat it for more. [default: the bundled ones]")
]
VisitorModels = Annotated[
    bool | None, Option(help="Whether visitors may load public Hub models. [default: yes]")
]


def app(
    model: Models = None,
    examples: Annotated[str | None, Option(metavar="DIR|HUB_DATASET", help="Recordings to offer.")] = None,
    port: Annotated[int | None, Option(min=1, max=65535)] = None,
    visitor_models: VisitorModels = None,
) -> None:
    """Start the web page."""
    from uaf.web.server import Page
    from uaf.web.settings import Settings

    Page(Settings.from_environment(model, examples, visitor_models)).launch(server_port=port)


def push(
    model: Annotated[str, Argument(help=MODEL_HELP)],
    repo: Annotated[str, Argument(help="owner/name on the Hub.")],
    public: Annotated[bool, Option("--public", help="Let anyone see it.")] = False,
) -> None:
    """Upload a model and its card to the Hub, privately unless asked."""
    from uaf.checkpoint.hub import upload
    from uaf.checkpoint.locate import locate
    from uaf.checkpoint.store import read_checkpoint

    source = locate(model)
    print(upload(source, read_checkpoint(source).config, repo, private=not public))


def deploy(
    space: Annotated[str, Argument(help="owner/name of the Space.")],
    model: Models = None,
    hardware: Annotated[str | None, Option(help="Such as cpu-basic, t4-small or zero-a10g.")] = None,
    examples: Annotated[Path | None, Option(metavar="DIR", help="Recordings to publish as examples.")] = None,
    visitor_models: VisitorModels = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check and list it all, and change nothing.")] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Do not ask before overwriting another Space or model.")
    ] = False,
) -> None:
    """Publish a Space, and the models that it loads from the Hub."""
    from uaf.hub.client import HubUnavailableError
    from uaf.progress import say
    from uaf.web.deploy import Deployment

    deployment = Deployment(space, model, hardware, examples, visitor_models is not False)
    try:
        deployment.check()
    except HubUnavailableError as error:
        if not dry_run:
            raise
        say(f"What is already on the Hub was not checked. {error}")
    print(deployment.describe())
    if dry_run:
        say("Nothing was sent.")
        return
    if deployment.overwritten and not overwrite and sys.stdin.isatty():
        overwrite = confirm(f"Overwrite {' and '.join(deployment.overwritten)}?", err=True)
    say(f"Deployed: {deployment.run(overwrite)}")
