"""A workspace's `graphs` folder: naming snapshots, finding them, and publishing one atomically."""

import os
import shutil
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

import msgspec

from crawler.common.errors import FormatError, NotFoundError, UsageError, YongyaiError
from crawler.common.files import exclusive, read_json, sync
from crawler.storage import repository
from graphbuild.snapshot.manifest import FORMAT, MANIFEST, Input, Manifest

GRAPHS = "graphs"
CACHE = "cache"
CURRENT = "current"
MAX_NAME_BYTES = 200


def names(workspace: Path) -> list[str]:
    """The workspace's snapshots."""
    found = (path.parent.name for path in (workspace / GRAPHS).glob(f"*/{MANIFEST}"))
    return sorted(filter(_is_name, found))


def locate(path: Path, name: str | None = None) -> Path:
    """The folder of a workspace's snapshot (the newest by default), or `path` if it is a snapshot itself."""
    if (path / MANIFEST).exists() and name in (None, CURRENT, path.resolve().name):
        return path.resolve()
    wanted = CURRENT if name is None else name
    if (wanted == CURRENT or _is_name(wanted)) and (path / GRAPHS / wanted).is_dir():
        return (path / GRAPHS / wanted).resolve()
    if known := names(path):
        raise NotFoundError(f"there is no graph named {wanted!r}; choose one of {', '.join(known[-10:])}")
    raise NotFoundError("this workspace has no graph yet; run `yongyai crawl SEEDS` or `yongyai build`")


def newest(workspace: Path) -> str | None:
    current = workspace / GRAPHS / CURRENT
    return current.resolve().name if current.is_dir() else None


def cache_of(snapshot: Path) -> Path | None:
    """The cache of the workspace that a snapshot lies in, if it lies in one."""
    return snapshot.parents[1] / CACHE if snapshot.parent.name == GRAPHS else None


def check_name(workspace: Path, name: str) -> None:
    """Refuse a name that a new snapshot cannot have."""
    if not _is_name(name):
        raise UsageError(
            f"{name!r} cannot name a graph; use letters, digits, '.', '-' and '_', start with a letter or "
            f"a digit, keep to {MAX_NAME_BYTES} bytes, and avoid {CURRENT!r}"
        )
    if os.path.lexists(workspace / GRAPHS / name):
        raise UsageError(f"a graph named {name!r} exists and is never overwritten; choose another --name")


def dated_name(workspace: Path, now: datetime) -> str:
    stamp = f"{now:%Y-%m-%dT%H%M%S}"
    candidates = (stamp if serial == 1 else f"{stamp}-{serial}" for serial in count(1))
    return next(name for name in candidates if not os.path.lexists(workspace / GRAPHS / name))


@contextmanager
def building(workspace: Path) -> Iterator[Path]:
    """Hold the workspace's build lock, and give an empty folder that is removed afterwards."""
    graphs = workspace / GRAPHS
    graphs.mkdir(parents=True, exist_ok=True)
    with exclusive(graphs / ".lock", f"another build is running in {workspace}; wait for it to end"):
        for leftover in graphs.glob(".build-*"):
            shutil.rmtree(leftover, ignore_errors=True)
        # A new name each time: a killed build's workers may still be writing to the old one.
        scratch = graphs.resolve() / f".build-{os.urandom(4).hex()}"
        scratch.mkdir()
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def publish(draft: Path, workspace: Path, name: str) -> None:
    """Make a finished folder the newest snapshot. After a crash, `current` is the old one or the new."""
    graphs = workspace / GRAPHS
    for path in (*draft.iterdir(), draft):
        sync(path)
    link = draft.with_name(CURRENT)
    link.symlink_to(name)
    draft.rename(graphs / name)
    link.replace(graphs / CURRENT)
    sync(graphs)


def prune_interim(workspace: Path, keep: int) -> None:
    """Remove the live service's interim snapshots but the newest. The current one always stays."""
    interim = []
    for name in names(workspace):
        folder = workspace / GRAPHS / name
        with suppress(FormatError):
            manifest = read_json(folder / MANIFEST, Manifest, "", FORMAT)
            # One that a user has renamed is meant to stay.
            if manifest.interim and manifest.name == name:
                interim.append(((folder / MANIFEST).stat().st_mtime_ns, folder))
    for _, folder in sorted(interim, reverse=True)[keep:]:
        if not folder.samefile(workspace / GRAPHS / CURRENT):
            # Rename it first, so that no reader finds half a snapshot under its name.
            shutil.rmtree(folder.rename(folder.with_name(f".build-{folder.name}")), ignore_errors=True)


def is_up_to_date(workspace: Path) -> bool:
    """Whether the current snapshot is one that stays, and has all of the repository."""
    with suppress(YongyaiError, OSError, msgspec.DecodeError):
        folder = locate(workspace)
        manifest = read_json(folder / MANIFEST, Manifest, "", FORMAT)
        built = msgspec.json.decode((folder / "inputs.json").read_bytes(), type=list[Input])
        stored = [file.stat().st_size for file in repository.site_files(workspace)]
        return not (manifest.interim or manifest.options.as_of) and [file.size for file in built] == stored
    return False


def _is_name(name: str) -> bool:
    # Thai vowel and tone marks are neither letters nor digits to Unicode.
    allowed = all(letter in "._-" or unicodedata.category(letter)[0] in "LMN" for letter in name)
    return allowed and name[:1].isalnum() and len(name.encode()) <= MAX_NAME_BYTES and name.lower() != CURRENT
