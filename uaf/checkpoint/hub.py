"""The Hugging Face Hub, with each of its failures as one sentence."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub import errors
from huggingface_hub.utils import httpx

from uaf.checkpoint.card import write_card
from uaf.checkpoint.config import Config
from uaf.checkpoint.locate import CONFIG, HUB_ID, WEIGHTS, Source
from uaf.errors import ModelError


class HubUnavailableError(ModelError):
    """The Hub gave no answer about a repo, so the same request may work later."""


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
        raise ModelError("You are not logged in to the Hub: run `hf auth login` or set HF_TOKEN.") from None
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


def upload(source: Source, config: Config, repo: str, private: bool) -> str:
    """Upload a checkpoint with a fresh card and nothing else. Returns the id pinned to the new commit."""
    for stream in config.network.streams.values():
        encoder = getattr(stream.features, "model", None)
        if encoder and (os.path.isdir(encoder) or not HUB_ID.fullmatch(encoder)):
            raise ModelError(
                f"{source.name} names a local folder as its encoder, which others could not load."
            )
    with hub_errors(repo), tempfile.TemporaryDirectory() as staging:
        api = hub.HfApi(token=True)
        with suppress(errors.HfHubHTTPError):  # most often, that it does not exist yet
            if private and api.model_info(repo, revision="main").private is False:
                raise ModelError(f"{repo} already exists and is public: pass --public to upload there.")
        repo = api.create_repo(repo, private=private, exist_ok=True).repo_id
        for name in (CONFIG, WEIGHTS):
            shutil.copyfile(source.folder / name, Path(staging, name))
        write_card(config, repo, Path(staging))
        commit = api.upload_folder(repo_id=repo, folder_path=staging, commit_message="Upload a UAF model")
    return f"{repo}@{commit.oid}"
