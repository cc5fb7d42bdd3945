"""The hub's cache of checkpoints: filling it, and making one that can be carried."""

import filecmp
import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from tingxin.files import leftovers, replacing, write_text
from tingxin.folders import delete

CONFIG = "config.json"  # always comes last, so a snapshot that has it was not cut short
_log = logging.getLogger(__name__)


def cached_snapshot(name: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, CONFIG, revision=revision)
    return Path(config).parent if isinstance(config, str) else None


def download_snapshot(
    name: str, revision: str | None, settings: list[str], kinds_of_weights: Sequence[list[str]]
) -> Path:
    """With the first kind of weights that it has."""
    from huggingface_hub import snapshot_download

    _log.info("Downloading %s", name)
    for weights in kinds_of_weights:
        folder = Path(
            snapshot_download(
                name,
                revision=revision,
                allow_patterns=settings + weights,
                ignore_patterns=["*/*", CONFIG],
            )
        )
        if any(any(folder.glob(pattern)) for pattern in weights):
            break
    return Path(snapshot_download(name, revision=folder.name, allow_patterns=[CONFIG]))


def copy_snapshot(snapshot: Path, cache: Path, as_main: bool) -> None:
    """Into another cache, as plain files: the hub's own are links, which FAT cannot hold."""
    repository = cache / snapshot.parents[1].name
    folder = repository / "snapshots" / snapshot.name
    folder.mkdir(parents=True, exist_ok=True)
    delete(*leftovers(folder))
    for file in sorted(filter(Path.is_file, snapshot.iterdir()), key=lambda f: f.name == CONFIG):
        copy = folder / file.name
        if not (copy.exists() and filecmp.cmp(file, copy, shallow=False)):
            with replacing(copy) as temporary:
                shutil.copy(file, temporary)  # with its mode, as another user may read it
    if as_main:
        (repository / "refs").mkdir(exist_ok=True)
        write_text(main := repository / "refs" / "main", snapshot.name)
        shutil.copymode(snapshot / CONFIG, main)
