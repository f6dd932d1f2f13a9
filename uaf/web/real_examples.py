"""Openly licensed recordings and photos for the page. UAF holds only their list, and fetches the files."""

import csv
from pathlib import Path

import pooch

from uaf.errors import UafError
from uaf.fetching import is_forbidden

LIST = Path(__file__).parent / "static" / "examples.csv"
_TIMEOUT_S = 10
Row = dict[str, str]


def listed() -> list[Row]:
    with LIST.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def cache_folder() -> Path:
    return Path(pooch.os_cache("uaf"), "examples")


def verified(folder: Path | None = None) -> list[Path]:
    """The listed files that a folder (by default the cache) holds unchanged.

    The page credits them wherever it finds them: in the cache, or copied into an owner's examples.
    """
    hashes = {(folder or cache_folder()) / row["file"]: row["sha256"] for row in listed()}
    return [path for path, sha256 in hashes.items() if path.is_file() and pooch.file_hash(path) == sha256]


def fetch() -> list[Path]:
    """Download what the cache lacks, unless UAF_NO_FETCH is set, and return all that it then holds.

    Raises UafError if any file could not be had; `verified` still gives the others.
    """
    if is_forbidden():
        return verified()
    pooch.get_logger().setLevel("WARNING")
    download, failed = pooch.HTTPDownloader(timeout=_TIMEOUT_S), []
    for row in listed():
        try:
            pooch.retrieve(row["url"], row["sha256"], row["file"], cache_folder(), downloader=download)
        except ValueError:
            failed.append(f"{row['file']} (its content has changed)")
        except OSError as error:
            if error.filename:  # the cache cannot be written
                raise
            if (response := getattr(error, "response", None)) is None:
                raise UafError("The examples' server cannot be reached: check the network.") from None
            failed.append(f"{row['file']} (HTTP {response.status_code})")
    if failed:
        raise UafError(f"Some examples could not be fetched: {', '.join(failed)}.")
    return verified()
