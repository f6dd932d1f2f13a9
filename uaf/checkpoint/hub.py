"""Check a checkpoint for the Hub, and upload it."""

import hashlib
import os
import re
import shutil
import tempfile
from pathlib import Path

import huggingface_hub as hub
from yaml import YAMLError

from uaf.checkpoint.card import card_text, write_card
from uaf.checkpoint.config import Config
from uaf.checkpoint.locate import CARD, CONFIG, WEIGHTS, Source
from uaf.errors import ModelError
from uaf.hub.client import find_repo, hub_errors
from uaf.hub.ids import HUB_ID, without_address
from uaf.progress import say

_USE = re.compile(r"^( +uaf predict recording\.wav --model ).*$", re.MULTILINE)


def holds(info: hub.ModelInfo, source: Source) -> bool:
    """Whether a repo has this very config and these weights."""
    there = {each.rfilename: each.lfs.sha256 if each.lfs else each.blob_id for each in info.siblings or []}

    def hashes(content: bytes) -> tuple[str, str]:
        as_git_blob = b"blob %d\0%b" % (len(content), content)
        return hashlib.sha256(content).hexdigest(), hashlib.sha1(as_git_blob).hexdigest()

    return all(there.get(name) in hashes((source.folder / name).read_bytes()) for name in (CONFIG, WEIGHTS))


def check_encoders(source: Source, config: Config) -> set[str]:
    """The Hub repos of the encoders that a model names."""
    names = {getattr(each.features, "model", "") for each in config.network.streams.values()} - {""}
    if any(os.path.isdir(name) or not HUB_ID.fullmatch(name) for name in names):
        raise ModelError(f"{source.name} names a local folder as its encoder, which others could not load.")
    return {name.split("@")[0] for name in names}


def check_card(config: Config, repo: str) -> None:
    """Have the Hub check a card's metadata, which it would otherwise refuse after the repo was made."""
    with hub_errors(repo), tempfile.TemporaryDirectory() as scratch:
        write_card(config, repo, Path(scratch))
        metadata = hub.ModelCard.load(Path(scratch, CARD)).data.to_yaml()
        try:
            hub.ModelCard(f"---\n{metadata}\n---\n").validate()
        except ValueError as error:
            if "license" not in str(error):
                raise ModelError(
                    f"The Hub refuses the card of {repo}: {' '.join(str(error).split())}"
                ) from None
            raise ModelError(
                f"The Hub does not list the licence '{config.about.licence}' of {repo}: in its {CONFIG}, "
                "set about.licence to one that it does, such as cc-by-4.0, mit or other."
            ) from None


def card_for(source: Source, config: Config, repo: str) -> str:
    """The folder's card, with all that someone has added, under the repo's name. Else a fresh one."""
    file, fresh = source.folder / CARD, card_text(config, repo)
    if not file.exists():
        return fresh
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    if text == card_text(config, source.folder.resolve().name):
        return fresh
    try:
        card = hub.ModelCard(text, ignore_metadata_errors=True)
    except (ValueError, YAMLError):
        raise ModelError(
            f"The metadata at the top of the {CARD} of {source.name} is not valid YAML."
        ) from None
    if (licence := card.data.get("license")) not in (None, config.about.licence):
        raise ModelError(
            f"The {CARD} of {source.name} gives the licence '{licence}' and its {CONFIG} "
            f"'{config.about.licence}': make them agree."
        )
    own = {key: value for key, value in vars(card.data).items() if value is not None}
    vars(card.data).update(vars(hub.ModelCard(fresh).data) | own, model_name=repo.split("/")[-1])
    card.text = _USE.sub(lambda line: line[1] + repo, card.text)
    return str(card)


def upload(source: Source, config: Config, repo: str, private: bool) -> str:
    """Upload a checkpoint with its card and nothing else. Returns the id pinned to the new commit."""
    check_encoders(source, config)
    with hub_errors(repo), tempfile.TemporaryDirectory() as staging:
        api = hub.HfApi(token=True)
        repo = without_address(repo) if "/" in repo else f"{api.whoami()['name']}/{repo}"
        info = find_repo(repo, "model")
        if info and private and not info.private:
            raise ModelError(f"{repo} already exists and is public: pass --public to upload there.")
        if info and info.private and not private:
            say(f"{repo} already exists and stays private: make it public in its settings on the Hub.")
        check_card(config, repo)
        card = card_for(source, config, repo)
        repo = api.create_repo(repo, private=private, exist_ok=True).repo_id
        for name in (CONFIG, WEIGHTS):
            shutil.copyfile(source.folder / name, Path(staging, name))
        Path(staging, CARD).write_text(card, encoding="utf-8")
        commit = api.upload_folder(repo_id=repo, folder_path=staging, commit_message="Upload a UAF model")
    return f"{repo}@{commit.oid}"
