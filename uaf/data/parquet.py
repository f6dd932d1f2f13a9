"""Hub and Parquet data sets, through `datasets`. Their media are unpacked to a cache on disk."""

import glob
import hashlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from uaf.data.cells import tidy
from uaf.data.columns import SPLITS
from uaf.data.table import Table, key
from uaf.errors import InputError
from uaf.hub.client import hub_errors

_DATA_FILES = ["*.parquet", "*.csv", "*.tsv", "*.xlsx"]


def fetch_dataset(repo: str, revision: str | None) -> Path:
    """A Hub data set as a folder: its Parquet files, or everything if it has none."""
    from huggingface_hub import snapshot_download

    with hub_errors(repo):
        folder = Path(
            snapshot_download(repo, repo_type="dataset", revision=revision, allow_patterns=_DATA_FILES)
        )
        if not any(folder.rglob("*.parquet")):
            snapshot_download(repo, repo_type="dataset", revision=revision)
    return folder


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def holds_media(table: Table) -> bool:
    """Whether the recordings or photos are stored in the table itself."""
    cells = (cell for _, cells in table.rows for cell in cells.values())
    return is_parquet(table.path) and any(cell.startswith(str(_unpacked())) for cell in cells)


def read_parquet(path: Path, name: str, split_by_name: bool) -> Table:
    """With `split_by_name`, a file or folder named after a split puts its rows in that split."""
    try:
        header, rows = _read(path)
        cells = list(rows)
    except (ValueError, OSError) as error:
        raise InputError(f"{name} is not a Parquet data set that can be read ({error}).") from None
    named = SPLITS.get(path.stem.split("-")[0]) or SPLITS.get(path.parent.name)
    if split_by_name and named and "split" not in map(key, header):
        header, cells = [*header, "split"], [each | {"split": named} for each in cells]
    return Table(path, name, header, list(enumerate(cells, 1)))


def _cell(value: Any, feature: Any) -> str:
    import datasets

    if isinstance(feature, datasets.ClassLabel):
        return "" if value is None or value < 0 else str(feature.int2str(value))
    if isinstance(value, bytes):
        value = {"bytes": value}
    if not isinstance(value, dict):
        return tidy(value)
    if not value.get("bytes"):
        return tidy(value.get("path"))
    folder = _unpacked() / hashlib.sha256(value["bytes"]).hexdigest()[:24]
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / (Path((value.get("path") or "").replace("\\", "/")).name.strip(".") or "unnamed")
    if not file.exists() or file.stat().st_size != len(value["bytes"]):
        file.write_bytes(value["bytes"])
    return str(file)


def media_files(folder: Path, most: int) -> list[Path]:
    """The first recordings or photos in a folder's Parquet files, labelled or not."""
    cells = (
        cell for path in sorted(folder.rglob("*.parquet")) for row in _read(path)[1] for cell in row.values()
    )
    return list(islice((Path(cell) for cell in cells if cell.startswith(str(_unpacked()))), most))


def _unpacked() -> Path:
    import datasets

    return Path(datasets.config.HF_DATASETS_CACHE, "uaf")


def _read(path: Path) -> tuple[list[str], Iterator[dict[str, str]]]:
    import datasets

    stored = datasets.IterableDataset.from_parquet(glob.escape(str(path)))  # it takes a pattern
    features = stored.features
    batches = stored.with_format("arrow").iter(64)  # raw bytes: decoding is ours
    records = (record for batch in batches for record in batch.to_pylist())
    return list(features), (
        {key(name): _cell(value, features[name]) for name, value in each.items()} for each in records
    )
