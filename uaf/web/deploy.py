"""`uaf deploy`: publish the models, then a Space that holds only the code that serves them."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

import huggingface_hub as hub

from uaf.checkpoint.hub import hub_errors, upload
from uaf.checkpoint.locate import HUB_ID, Source, bundled_names, locate
from uaf.checkpoint.store import read_checkpoint
from uaf.errors import InputError, ModelError
from uaf.signal.decode import Clip, Recording
from uaf.signal.encode import write_audio
from uaf.signal.files import is_photo
from uaf.signal.photo import read_photo
from uaf.web.examples import example_files
from uaf.web.settings import MAX_STRETCH_S

_PACKAGE = Path(__file__).parent.parent
_SERVED = [
    "*.py",
    "signal/*.py",
    "nn/*.py",
    "checkpoint/*.py",
    "predict/*.py",
    "plots/*.py",
    "web/*.py",
    "web/static/*",
]
_NOT_SERVED = ("__main__.py", "deploy.py")
_EXAMPLE_RATE = 48_000
_APP = """from pathlib import Path

from uaf.web.server import serve
from uaf.web.settings import Settings

MODELS = {models!r}
EXAMPLES = Path(__file__).parent / "examples"

serve(Settings.from_environment(MODELS, str(EXAMPLES) if EXAMPLES.is_dir() else None, {visitor_models!r}))
"""


class Deployment:
    """Everything is checked when this is made, and nothing is sent before `run`."""

    def __init__(
        self,
        space: str,
        models: Sequence[str] | None,
        hardware: str | None,
        examples: Path | None,
        visitor_models: bool,
    ) -> None:
        if not HUB_ID.fullmatch(space) or "@" in space:
            raise InputError(f"'{space}' is not a Space id of the form owner/name.")
        known = [each.value for each in hub.SpaceHardware]
        if hardware and hardware not in known:
            raise InputError(f"The hardware '{hardware}' is not one of {', '.join(known)}.")
        self.space, self.hardware, self.visitor_models = space, hardware, visitor_models
        sources = [locate(model) for model in dict.fromkeys(models or bundled_names())]
        self.models = {self._repo_for(each): (each, read_checkpoint(each).config) for each in sources}
        if len(self.models) < len(sources):
            raise InputError("Two of the models would get the same name on the Hub: rename one folder.")
        if examples and not examples.is_dir():
            raise InputError(f"{examples} is not a folder.")
        self.examples = (
            {path.relative_to(examples): path for path in example_files(examples)} if examples else {}
        )

    def describe(self) -> str:
        lines = [
            "This will be public:",
            f"  the Space {self.space} ({self.hardware or 'default hardware'}), with UAF's code",
        ]
        for repo, (source, config) in self.models.items():
            what = (
                "already on the Hub"
                if source.commit
                else f"weights, config and card; licence: {config.about.licence}"
            )
            lines.append(f"  the model {repo} ({what})")
        lines += [f"  the example {name.as_posix()} (without its tags)" for name in self.examples]
        return "\n".join(
            [*lines, "Creating a Space can need a paid plan, and GPU hardware is billed by the hour."]
        )

    def run(self) -> str:
        """Returns the Space's address."""
        api = hub.HfApi(token=True)
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            self._stage_examples(folder / "examples")
            self._describe_space(folder, [self._publish(repo) for repo in self.models])
            for path in (
                path for pattern in _SERVED for path in _PACKAGE.glob(pattern) if path.name not in _NOT_SERVED
            ):
                target = folder / "uaf" / path.relative_to(_PACKAGE)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target)
            with hub_errors(self.space):
                hardware = hub.SpaceHardware(self.hardware) if self.hardware else None
                existed = api.repo_exists(self.space, repo_type="space")
                url = api.create_repo(
                    self.space,
                    repo_type="space",
                    space_sdk="gradio",
                    space_hardware=hardware,
                    private=False,
                    exist_ok=True,
                )
                stale = ["uaf/*", *["examples/*"] * bool(self.examples)] if existed else None
                api.upload_folder(
                    repo_id=self.space,
                    repo_type="space",
                    folder_path=folder,
                    delete_patterns=stale,
                    commit_message="Deploy UAF",
                )
                if existed and hardware:
                    api.request_space_hardware(self.space, hardware)
        return str(url)

    def _repo_for(self, source: Source) -> str:
        """A model from the Hub stays where it is; any other goes to the owner of the Space."""
        if source.commit:
            return source.name
        name = re.sub(r"[^A-Za-z0-9_.]+", "-", source.name).strip("-.")
        return f"{self.space.split('/')[0]}/{name}"

    def _publish(self, repo: str) -> str:
        source, config = self.models[repo]
        pinned = f"{repo}@{source.commit}" if source.commit else upload(source, config, repo, private=False)
        with hub_errors(repo):
            if hub.model_info(repo, revision=pinned.split("@")[1]).private:
                raise ModelError(
                    f"{repo} is private, so the Space could not load it: make it public on the Hub."
                )
        return pinned

    def _stage_examples(self, folder: Path) -> None:
        """Written anew, since recorders and phones put places and names in their tags."""
        for name, path in self.examples.items():
            target = folder / name
            target.parent.mkdir(parents=True, exist_ok=True)
            if is_photo(path):
                read_photo(path).save(target.with_suffix(".jpg"), quality=90)
            else:
                recording = Recording(Clip(path), MAX_STRETCH_S)
                write_audio(target.with_suffix(".flac"), recording.read(_EXAMPLE_RATE), _EXAMPLE_RATE, "flac")

    def _describe_space(self, folder: Path, pinned: list[str]) -> None:
        needs = [each for each in metadata.requires("uaf") or [] if "extra ==" not in each]
        card = hub.SpaceCardData(
            title="What is that animal saying?",
            emoji="🐷",
            sdk="gradio",
            sdk_version=next(each.split("==")[1] for each in needs if each.startswith("gradio==")),
            python_version="3.12",
            app_file="app.py",
            short_description="What a call means, and how far to trust the answer",
            models=list(self.models),
        )
        files = {
            "README.md": f"---\n{card.to_yaml()}\n---\n\nMade with `uaf deploy`.\n",
            "requirements.txt": "\n".join(needs) + "\n",
            "app.py": _APP.format(models=pinned, visitor_models=None if self.visitor_models else False),
        }
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
