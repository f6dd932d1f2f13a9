"""The folder that a run trains into. Only UAF's own files there are ever replaced, by one run at a time."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from uaf.checkpoint.card import card_text
from uaf.checkpoint.locate import CARD, CONFIG, WEIGHTS, Source, read_config
from uaf.errors import InputError, ModelError
from uaf.evaluate.report import CROSS_VALIDATION, FIGURES, REPORT, check_report_folder
from uaf.locks import exclusive
from uaf.progress import say

WORK = ".training"
_SAVING = "saving"  # in WORK: the files of a model without a config are from a run that was cut off


@contextmanager
def claim(out: Path, overwrite: bool, leads: bool) -> Iterator[None]:
    """Check the folder, and hold it if this process `leads` its run."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file: --out takes a folder.")
    if not leads:
        yield
        return
    existed = out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        with exclusive(out / f"{WORK}.lock", f"Another run is training into {out}."):
            _check(out, overwrite)
            yield
    finally:
        if not existed and not any(out.iterdir()):
            out.rmdir()


def clear(out: Path) -> None:
    """Remove the earlier model and its scores. A card that someone has edited is kept under another name."""
    (out / WORK).mkdir(exist_ok=True)
    (out / WORK / _SAVING).touch()
    if (out / CONFIG).exists():
        generated = card_text(read_config(Source(out.name, out)), out.resolve().name)
        if (out / CARD).exists() and (out / CARD).read_text("utf-8", "replace") != generated:
            names = (out / f"README.{number}.md" for number in range(1, 10**6))
            kept = (out / CARD).rename(next(name for name in names if not name.exists()))
            say(f"The earlier card was edited, so it is kept as {kept}.")
        (out / CONFIG).unlink()
    for name in (REPORT, FIGURES):
        (out / CROSS_VALIDATION / name).unlink(missing_ok=True)
    for fold in (out / CROSS_VALIDATION).glob("fold-*/unheard.json"):
        shutil.rmtree(fold.parent)


def _check(out: Path, overwrite: bool) -> None:
    check_report_folder(out / CROSS_VALIDATION)
    taken = [name for name in (CONFIG, WEIGHTS, CARD) if (out / name).exists()]
    try:
        read_config(Source(out.name, out))
    except ModelError:
        if CONFIG in taken or (taken and not (out / WORK / _SAVING).exists()):
            raise InputError(
                f"{out} has a {taken[0]} that is not a UAF model's: choose another --out."
            ) from None
    else:
        if not overwrite:
            raise InputError(
                f"{out} already holds a finished model: choose another --out, or pass --overwrite."
            )
