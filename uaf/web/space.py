"""The files of a Space: the code that serves the page, its card and its examples."""

import re
import shutil
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

import huggingface_hub as hub
import numpy as np

from uaf.birdnet.files import CREDIT
from uaf.errors import InputError
from uaf.signal.decode import Clip, Recording
from uaf.signal.encode import write_audio
from uaf.signal.files import is_photo
from uaf.signal.photo import read_photo
from uaf.web import example_table, real_examples
from uaf.web.examples import example_files
from uaf.web.settings import MAX_STRETCH_S

APP, EXAMPLES = "app.py", "examples"
REPLACED = ("uaf/", f"{EXAMPLES}/")  # folders in which a deployment leaves no older file
_PACKAGE = Path(__file__).parent.parent
_NOT_SERVED = shutil.ignore_patterns(
    *(".*", "__pycache__", "__main__.py", "deploy.py", "space.py"),
    *("models", "cli", "train", "adapt", "evaluate", "survey", "review"),
)
_APP = """from pathlib import Path

{birdnet_import}from uaf.web.server import Page
from uaf.web.settings import Settings

MODELS = {models!r}
EXAMPLES = Path(__file__).parent / "examples"

{birdnet_fetch}settings = Settings(MODELS, str(EXAMPLES) if EXAMPLES.is_dir() else None, {visitor_models!r})
demo = Page(settings.with_environment())

if __name__ == "__main__":
    demo.launch()
"""
_FOR_BIRDNET = {
    "birdnet_import": "from uaf.birdnet.download import fetch_or_go_without\n",
    "birdnet_fetch": "fetch_or_go_without()  # BirdNET comes from its makers, not from this Space\n",
}


def pinned_models(app: str) -> set[str] | None:
    """The models that a Space's `app.py` loads, or None if `uaf deploy` did not write it."""
    return set(re.findall(r"[\w./-]+@\w+", app)) if "from uaf.web.server import" in app else None


def write_code(folder: Path, birdnet: bool) -> None:
    shutil.copytree(_PACKAGE, folder / "uaf", ignore=_NOT_SERVED)
    _write(folder / "requirements.txt", _requirements(birdnet))


def write_app(folder: Path, models: Sequence[str], visitor_models: bool, birdnet: bool) -> None:
    """`app.py` and the card, which credits BirdNET and the real examples that are in the folder."""
    card = hub.SpaceCardData(
        title="What is that animal saying?",
        emoji="🐷",
        sdk="gradio",
        sdk_version=next(each.split("==")[1] for each in _requirements() if each.startswith("gradio==")),
        python_version="3.12",
        app_file=APP,
        short_description="What a call means, and how far to trust the answer",
        models=[each.split("@")[0] for each in models],
    )
    held = {path.name for path in real_examples.verified(folder / EXAMPLES)}
    credits = [
        f"- [{row['file']}]({row['url']}): {row['author']}, {row['licence']}"
        for row in real_examples.listed()
        if row["file"] in held
    ]
    text = ["---", card.to_yaml(), "---", "", "Made with `uaf deploy`."]
    text += ["", f"Powered by {CREDIT}, which the Space fetches from its makers."] * birdnet
    _write(folder / "README.md", text + (["", "## Examples", "", *credits] if credits else []))
    lines = {name: line * birdnet for name, line in _FOR_BIRDNET.items()}
    _write(
        folder / APP, _APP.format(models=list(models), visitor_models=visitor_models, **lines).splitlines()
    )


def write_examples(folder: Path, owned: Path | None) -> dict[str, str]:
    """The owner's examples and the fetched ones. Returns each file's name in the Space, with a remark."""
    if owned and not owned.is_dir():
        raise InputError(f"{owned} is not a folder.")
    target, remarks = folder / EXAMPLES, {}
    fetched = real_examples.verified() + (real_examples.verified(owned) if owned else [])
    credits = {row["file"]: f"{row['author']}, {row['licence']}" for row in real_examples.listed()}
    for path in fetched:
        target.mkdir(exist_ok=True)
        shutil.copyfile(path, target / path.name)  # unchanged, for the page credits it by its hash
        remarks[path.name] = credits[path.name]
    if owned:
        for path in (path for path in example_files(owned) if path not in fetched):
            name = path.relative_to(owned).as_posix()
            _write_without_tags(path, target / name)
            remarks[name] = "without its tags"
        if example_table.copy_rows(owned, target, remarks):
            remarks[example_table.TABLE] = "only the rows and columns that the page uses"
    return remarks


def _write_without_tags(path: Path, target: Path) -> None:
    """Recorders and phones put places and names in their tags, so only what a model is given is kept.

    It is stored without loss, under its own name whatever the suffix: the answer and the id stay the same.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    if is_photo(path):
        read_photo(path).save(target, "PNG")
        return
    recording = Recording(Clip(path), MAX_STRETCH_S)
    samples = np.concatenate(list(recording.source_blocks()))
    write_audio(target.with_name(".sound.wav"), samples, recording.source_rate, "pcm_f32le").replace(target)


def _requirements(birdnet: bool = False) -> list[str]:
    """With `datasets`, which reads examples from the Hub."""
    needs = (each.partition(";") for each in metadata.requires("uaf") or [])
    return [
        name
        for name, _, marker in needs
        if "extra ==" not in marker or name.startswith("datasets") or (birdnet and "birdnet" in marker)
    ]


def _write(path: Path, lines: Sequence[str]) -> None:
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
