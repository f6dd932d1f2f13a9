"""The `uaf` command. It only parses arguments, and each verb imports what it needs when it runs."""

import atexit
import gc
import os
import sys

import typer

from uaf.cli import fetch, learn, predict, publish, survey
from uaf.errors import UafError

_EXTRAS = dict.fromkeys(("lightning", "optuna", "openpyxl"), "train") | {"distributed": "cluster"}

app = typer.Typer(
    help="What an animal's call means, or which bird it is, and how far to trust the answer.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    predict.predict,
    predict.models,
    survey.survey,
    survey.review,
    learn.adapt,
    publish.app,
    fetch.fetch,
    learn.train,
    learn.tune,
    learn.evaluate,
    publish.push,
    publish.deploy,
):
    app.command()(command)


def main() -> None:
    # Full collections of what torch imports, on the way in and out, take a quarter of a short command.
    gc.set_threshold(*gc.get_threshold()[:2], 1_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="uaf")
    except BrokenPipeError:
        os._exit(141)
    except UafError as error:
        _stop(str(error))
    except OSError as error:
        _stop(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except ModuleNotFoundError as error:
        if not (extra := _EXTRAS.get(error.name or "")):
            raise
        _stop(f"This needs {error.name}, which comes with the `{extra}` extra: pip install '.[{extra}]'.")


def _stop(message: str) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)
