"""`uaf deploy`: check everything, say what will change, then publish a Space and its models."""

import re
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub.errors import HfHubHTTPError

from uaf.birdnet import download
from uaf.birdnet.files import CREDIT
from uaf.checkpoint.config import Config
from uaf.checkpoint.hub import check_card, check_encoders, holds, upload
from uaf.checkpoint.locate import CARD, Source, bundled_names, locate, read_config
from uaf.checkpoint.store import read_checkpoint
from uaf.errors import InputError, ModelError
from uaf.fetching import is_forbidden
from uaf.frontends.birdnet import BirdnetSpec
from uaf.hub.client import find_repo, hub_errors
from uaf.hub.ids import HUB_ID, without_address
from uaf.progress import say
from uaf.web import space as files
from uaf.web.examples import Examples

_BOILERPLATE = {".gitattributes"}


@dataclass
class _Model:
    source: Source
    config: Config
    commit: str | None  # on the Hub, once it holds this model
    change: str = ""


@dataclass
class _Space:
    """What is on the Hub before deploying."""

    private: bool = False
    files: set[str] = field(default_factory=set)
    models: set[str] | None = None  # pinned ids, if `uaf deploy` made it


class Deployment:
    """Making it checks the local files, and `check` the Hub. Only `run` changes anything."""

    def __init__(
        self,
        space: str,
        models: Sequence[str] | None,
        hardware: str | None,
        examples: Path | None,
        visitor_models: bool,
    ) -> None:
        space = without_address(space, "spaces/")
        if not HUB_ID.fullmatch(space) or "@" in space:
            raise InputError(f"'{space}' is not a Space id of the form owner/name.")
        known = {each.value: each for each in hub.SpaceHardware}
        if hardware and hardware not in known:
            raise InputError(f"The hardware '{hardware}' is not one of {', '.join(known)}.")
        self.space, self.hardware, self.visitor_models = space, known.get(hardware or ""), visitor_models
        self._models: dict[str, _Model] = {}
        for source in map(locate, dict.fromkeys(models or _usual_models())):
            self._add(source)
        self._birdnet = any(model.config.uses_birdnet for model in self._models.values())
        self._folder = Path(tempfile.mkdtemp(prefix="uaf-space-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._examples = files.write_examples(self._folder, examples)
        if examples:  # read as the Space will, where a model has its name on the Hub
            with tempfile.TemporaryDirectory() as scratch:
                staged = Examples(str(self._folder / files.EXAMPLES), Path(scratch))
            staged.report_unused({repo: model.config for repo, model in self._models.items()})
        files.write_code(self._folder, self._birdnet)
        files.write_app(self._folder, list(self._models), visitor_models, self._birdnet)
        self._api = hub.HfApi(token=True)
        self._checked = False
        self._before: _Space | None = None
        self.overwritten: list[str] = []  # repos that hold something else

    def check(self) -> None:
        self._before = before = self._find_space()
        foreign = before and before.models is None and before.files - {CARD}
        self.overwritten = [f"the Space {self.space}"] if foreign else []
        for repo, model in self._models.items():
            for encoder in check_encoders(model.source, model.config):
                _find_public(encoder)
            info = _find_public(repo)
            if model.source.commit:
                continue
            check_card(model.config, repo)
            if not info or not _names(info):
                model.change = "new"
            elif holds(info, model.source):
                model.commit = info.sha
            elif before and f"{repo}@{info.sha}" in (before.models or ()):
                model.change = "updates the one that this Space uses"
            else:
                model.change = "OVERWRITES another model of that name"
                self.overwritten.append(f"the model {repo}")
        self._checked = True

    def describe(self) -> str:
        before = self._before or _Space()
        hardware = (
            self.hardware.value
            if self.hardware
            else f"{'its present' if self._before else 'default'} hardware"
        )
        change = "new" if not self._before else "updated"
        if f"the Space {self.space}" in self.overwritten:
            change = "OVERWRITES the app that is there"
        old = sorted(name for name in before.files if not (self._folder / name).is_file())
        space = [
            f"the Space {self.space} ({f'{change}; ' * self._checked}{hardware}), with UAF's code",
            *(f"the example {name} ({remark})" for name, remark in self._examples.items()),
            *(f"the file {name} (already there)" for name in old if not name.startswith(files.REPLACED)),
        ]
        models = [f"the model {repo} ({_describe(model)})" for repo, model in self._models.items()]
        sections = {
            "This will be public:": models if before.private else space + models,
            "This will stay private:": space if before.private else [],
            "The Space will fetch this from its makers each time it starts:": [CREDIT] * self._birdnet,
            "This will be removed from the Space, though not from its history:": [
                name for name in old if name.startswith(files.REPLACED)
            ],
        }
        lines = [
            each
            for title, items in sections.items()
            if items
            for each in (title, *(f"  {item}" for item in items))
        ]
        return "\n".join(
            [*lines, "A Space needs a paid plan unless it is on ZeroGPU. Other GPUs are billed by the hour."]
        )

    def run(self, overwrite: bool = False) -> str:
        """Returns the Space's address. The Space comes first, as the Hub is likeliest to refuse it."""
        if not self._checked:
            self.check()
        if self.overwritten and not overwrite:
            raise InputError(
                f"This would overwrite {' and '.join(self.overwritten)}, so nothing was sent: "
                "choose another name, or pass --overwrite."
            )
        self._prepare_space()
        pinned = [
            f"{repo}@{model.commit}"
            if model.commit
            else upload(model.source, model.config, repo, private=False)
            for repo, model in self._models.items()
        ]
        files.write_app(self._folder, pinned, self.visitor_models, self._birdnet)
        with hub_errors(self.space):
            self._api.upload_folder(
                repo_id=self.space,
                repo_type="space",
                folder_path=self._folder,
                delete_patterns=[f"{each}*" for each in files.REPLACED],
                commit_message="Deploy UAF",
            )
        return f"{self._api.endpoint}/spaces/{self.space}"

    def _add(self, source: Source) -> None:
        """A model from the Hub stays where it is; any other goes to the owner of the Space."""
        name = re.sub(r"[^A-Za-z0-9_.]+", "-", source.name).strip("-.")
        repo = source.name if source.commit else f"{self.space.split('/')[0]}/{name}"
        if not HUB_ID.fullmatch(repo) or ".." in repo:
            raise InputError(
                f"{source.name} cannot be a name on the Hub: rename it with A to Z, digits and hyphens."
            )
        if repo.lower() in map(str.lower, self._models):
            raise InputError(f"Two of the models would be {repo} on the Hub: rename one, or leave it out.")
        config = read_checkpoint(source).config
        check_encoders(source, config)
        for features in (stream.features for stream in config.network.streams.values()):
            if isinstance(features, BirdnetSpec) and features.sha256 not in ("", download.SOUND_SHA256):
                raise ModelError(
                    f"{source.name} was trained with another BirdNET file than the one that a Space fetches."
                )
        self._models[repo] = _Model(source, config, source.commit)

    def _find_space(self) -> _Space | None:
        info = find_repo(self.space, "space")
        if not info:
            return None
        found = _Space(bool(info.private), _names(info))
        if files.APP in found.files:
            with hub_errors(self.space):
                app = self._api.hf_hub_download(self.space, files.APP, repo_type="space", revision=info.sha)
            found.models = files.pinned_models(Path(app).read_text("utf-8", "replace"))
        return found

    def _prepare_space(self) -> None:
        with hub_errors(self.space):
            try:
                if not self._before:
                    self._api.create_repo(
                        self.space,
                        repo_type="space",
                        space_sdk="gradio",
                        space_hardware=self.hardware,
                        private=False,
                    )
                elif self.hardware:
                    self._api.request_space_hardware(self.space, self.hardware)
            except HfHubHTTPError as error:
                if error.response.status_code != 402:
                    raise
                raise InputError(
                    "The Hub asks for payment for this Space, so nothing was published. The free route is "
                    "ZeroGPU (--hardware zero-a10g): two Spaces for a verified personal account that is "
                    "over 30 days old."
                ) from None


def _usual_models() -> list[str]:
    """The bundled ones. With UAF_NO_FETCH set, none for which the Space would fetch BirdNET."""
    left_out = [name for name in bundled_names() if is_forbidden() and read_config(locate(name)).uses_birdnet]
    for name in left_out:
        say(f"{name} is left out, because UAF_NO_FETCH is set.")
    return [name for name in bundled_names() if name not in left_out]


def _find_public(repo: str) -> hub.ModelInfo | None:
    """The Space has no token, so whatever it loads must be open to all."""
    info = find_repo(repo, "model")
    if info and (info.private or info.gated):
        raise ModelError(
            f"{repo} is {'private' if info.private else 'gated'} on the Hub, so the Space could not load it: "
            "open it to all there, or use a model of another name."
        )
    return info


def _names(info: hub.ModelInfo | hub.SpaceInfo) -> set[str]:
    return {each.rfilename for each in info.siblings or []} - _BOILERPLATE


def _describe(model: _Model) -> str:
    if model.commit:
        return "already on the Hub"
    return "; ".join(
        filter(None, [model.change, "weights, config and card", f"licence: {model.config.about.licence}"])
    )
