"""The Hugging Face Hub, with each of its failures as one sentence."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import errors
from huggingface_hub.utils import httpx

from uaf.checkpoint.card import write_card
from uaf.checkpoint.config import Config
from uaf.checkpoint.locate import CARD, CONFIG, HUB_ID, WEIGHTS, Source, without_address
from uaf.errors import ModelError
from uaf.progress import say


class HubUnavailableError(ModelError):
    """The Hub could not be asked, or gave no answer, so the same request may work later."""


@contextmanager
def hub_errors(repo: str) -> Iterator[None]:
    try:
        yield
    except errors.RevisionNotFoundError:
        raise ModelError(f"{repo} has no such revision on the Hub.") from None
    except errors.GatedRepoError:
        raise ModelError(f"{repo} is gated: only those who have accepted its terms can load it.") from None
    except errors.RepositoryNotFoundError:
        raise ModelError(f"{repo} was not found on the Hub, or it is private.") from None
    except errors.HFValidationError:
        raise ModelError(f"'{repo}' is not a Hub id of the form owner/name.") from None
    except errors.LocalTokenNotFoundError:
        raise HubUnavailableError(
            "You are not logged in to the Hub: run `hf auth login` or set HF_TOKEN."
        ) from None
    except errors.HfHubHTTPError as error:
        raise _refusal(repo, error) from None
    except (errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled, httpx.TransportError) as error:
        if isinstance(error.__cause__, errors.HfHubHTTPError):  # a download hides the Hub's own answer
            raise _refusal(repo, error.__cause__) from None
        if isinstance(error, httpx.TimeoutException):
            raise HubUnavailableError(f"The Hub did not answer in time for {repo}: try again.") from None
        raise HubUnavailableError(f"The Hub cannot be reached for {repo}: check the network.") from None


def _refusal(repo: str, error: errors.HfHubHTTPError) -> ModelError:
    status = error.response.status_code
    if status == 429:
        return HubUnavailableError(f"The Hub has had too many requests: try {repo} again in a few minutes.")
    if status >= 500:
        return HubUnavailableError(f"The Hub has a fault (HTTP {status}): try {repo} again later.")
    advice = ": check your token with `hf auth login`" if status in (401, 403) else ""
    reason = f", {' '.join(error.server_message.split())}" if error.server_message else ""
    return ModelError(f"The Hub refused the request for {repo} (HTTP {status}{reason}){advice}.")


def fetch(repo: str, revision: str | None, patterns: list[str]) -> Path:
    """The folder of a snapshot, which is named after its commit. Offline, the cached one."""
    with hub_errors(repo):
        return Path(hub.snapshot_download(repo, revision=revision, allow_patterns=patterns))


def find_repo(repo: str, kind: str) -> Any:
    """A model's or a Space's record with its files, as the user sees it, or None if there is none."""
    with hub_errors(repo):
        try:
            return hub.repo_info(repo, repo_type=kind, files_metadata=True, timeout=30, token=True)
        except errors.RepositoryNotFoundError as error:
            if isinstance(error, errors.GatedRepoError):
                raise
    return None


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


def upload(source: Source, config: Config, repo: str, private: bool) -> str:
    """Upload a checkpoint with a fresh card and nothing else. Returns the id pinned to the new commit."""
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
        repo = api.create_repo(repo, private=private, exist_ok=True).repo_id
        for name in (CONFIG, WEIGHTS):
            shutil.copyfile(source.folder / name, Path(staging, name))
        write_card(config, repo, Path(staging))
        commit = api.upload_folder(repo_id=repo, folder_path=staging, commit_message="Upload a UAF model")
    return f"{repo}@{commit.oid}"
