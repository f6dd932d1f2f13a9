"""The Hugging Face Hub, with each of its failures as one sentence."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import errors
from huggingface_hub.utils import httpx

from uaf.errors import ModelError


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
