"""A workspace's `graphs` folder: naming snapshots, finding them, and publishing one atomically."""

import os
import re
import shutil
import time
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

import msgspec

from crawler.common.dates import moment
from crawler.common.errors import FormatError, NotFoundError, UsageError, YongyaiError
from crawler.common.files import exclusive, read_json, replacing, sync
from crawler.storage import repository
from graphbuild.snapshot.manifest import FORMAT, MANIFEST, Input, Manifest

GRAPHS = "graphs"
CACHE = "cache"
CURRENT = "current"
MAX_NAME_BYTES = 200

_SCRATCH = ".build-"  # A folder whose name begins so is of no use once the build's lock is free.
SUCCESSOR = ".next-"  # A whole snapshot that is about to take the place of the one with the rest of its name.


def names(workspace: Path) -> list[str]:
    """The workspace's snapshots."""
    found = (path.parent.name for path in (workspace / GRAPHS).glob(f"*/{MANIFEST}"))
    return sorted(filter(_is_name, {name.removeprefix(SUCCESSOR) for name in found}))


def locate(path: Path, name: str | None = None) -> Path:
    """The folder of a workspace's snapshot (the newest by default), or `path` if it is a snapshot itself."""
    if (path / MANIFEST).exists() and name in (None, CURRENT, path.resolve().name):
        return path.resolve()
    wanted = newest(path) or CURRENT if name in (None, CURRENT) else name
    if wanted and (wanted == CURRENT or _is_name(wanted)):
        for folder in path / GRAPHS / wanted, path / GRAPHS / f"{SUCCESSOR}{wanted}":
            if folder.is_dir():
                return folder.resolve()
    if known := names(path):
        raise NotFoundError(f"there is no graph named {wanted!r}; choose one of {', '.join(known[-10:])}")
    raise NotFoundError("this workspace has no graph yet; run `yongyai crawl SEEDS` or `yongyai build`")


def newest(workspace: Path) -> str | None:
    """The one that `current` leads to. If that link is lost or leads nowhere, the last one built."""
    current = workspace / GRAPHS / CURRENT
    if current.is_symlink() and current.is_dir():
        return current.resolve().name
    return next(iter(_newest_first(workspace)), None)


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
        _tidy(workspace)
        # A new name each time: a killed build's workers may still be writing to the old one.
        scratch = graphs.resolve() / f"{_SCRATCH}{os.urandom(4).hex()}"
        scratch.mkdir()
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def publish(draft: Path, workspace: Path, name: str) -> None:
    """Make a finished folder the newest snapshot. After a crash, `current` is the old one or the new."""
    _sync_folder(draft)
    draft.rename(workspace / GRAPHS / name)
    _make_current(workspace, name)


def replace(draft: Path, workspace: Path, name: str) -> None:
    """Put a finished folder in a snapshot's place. After a crash, the name finds the old one or the new."""
    _sync_folder(draft)
    _succeed(draft.rename(workspace / GRAPHS / f"{SUCCESSOR}{name}"))


def remove(workspace: Path, name: str) -> None:
    was_current = newest(workspace) == name
    _discard(workspace / GRAPHS / name)
    if was_current:
        _make_current(workspace, newest(workspace))


def superseded(workspace: Path, keep: int, *, named_too: bool) -> list[str]:
    """Of the snapshots that no user has named, all but the newest few and the current one."""
    found = _newest_first(workspace)
    candidates = [name for name, manifest in found.items() if named_too or not _is_named(name, manifest)]
    return [name for name in candidates[keep:] if name != newest(workspace)]


def prune(workspace: Path, *, interim: int, automatic: int) -> None:
    """Keep so many of each kind that the live service makes. The current one and renamed ones always stay."""
    with building(workspace):
        unnamed = {name: each for name, each in _newest_first(workspace).items() if not _is_named(name, each)}
        passing = [name for name, each in unnamed.items() if each.interim]
        lasting = [name for name, each in unnamed.items() if each.automatic and not each.interim]
        for name in passing[interim:] + lasting[automatic:]:
            if name != newest(workspace):
                _discard(workspace / GRAPHS / name)


def follows_repository(workspace: Path) -> bool:
    """Whether the current snapshot, if there is one, was built from the repository as it then was."""
    if newest(workspace) is None:
        return True
    with suppress(YongyaiError, OSError, msgspec.DecodeError):
        manifest, inputs = _current(workspace)
        is_of_a_period = manifest.options.as_of or manifest.options.since
        return not is_of_a_period and all(file.path.startswith("repository/") for file in inputs)
    return False


def is_up_to_date(workspace: Path, *, keep_query: bool | None = None, compress: bool | None = None) -> bool:
    """Whether the current snapshot is one that stays, has all of the repository, and has these options."""
    with suppress(YongyaiError, OSError, msgspec.DecodeError):
        manifest, inputs = _current(workspace)
        options, stored = manifest.options, repository.site_files(workspace)
        return (
            not (manifest.interim or options.as_of or options.since)
            and keep_query in (None, options.keep_query)
            and compress in (None, options.compress)
            and [file.size for file in inputs] == [file.stat().st_size for file in stored]
        )
    return False


def _current(workspace: Path) -> tuple[Manifest, list[Input]]:
    folder = locate(workspace)
    manifest = read_json(folder / MANIFEST, Manifest, "", FORMAT)
    return manifest, msgspec.json.decode((folder / "inputs.json").read_bytes(), type=list[Input])


def _newest_first(workspace: Path) -> dict[str, Manifest]:
    """The snapshots whose manifests can be read."""
    found = {}
    for name in names(workspace):
        with suppress(YongyaiError):
            found[name] = read_json(locate(workspace, name) / MANIFEST, Manifest, "", FORMAT)
    now = moment(time.time() + 3600)

    def age(name: str) -> tuple[bool, str, int, str]:
        """One that a wrong clock dated ahead comes last. Within a second, later ones have longer names."""
        return found[name].created <= now, found[name].created, len(name), name

    return {name: found[name] for name in sorted(found, key=age, reverse=True)}


def _is_named(name: str, manifest: Manifest) -> bool:
    """Whether a user gave a snapshot its name, at the build or by renaming its folder."""
    stamp = manifest.created.replace(":", "").removesuffix("Z")
    return name != manifest.name or not re.fullmatch(rf"{re.escape(stamp)}(?:-\d+)?", name)


def _tidy(workspace: Path) -> None:
    """Finish what a killed process began, and mend what a copy has changed."""
    graphs = workspace / GRAPHS
    for leftover in graphs.glob(f"{_SCRATCH}*"):
        shutil.rmtree(leftover, ignore_errors=True)
    for successor in graphs.glob(f"{SUCCESSOR}*"):
        _succeed(successor)
    current = graphs / CURRENT
    if current.is_dir() and not current.is_symlink():  # A copy that follows links has made it a folder.
        with suppress(FormatError):
            built = read_json(current / MANIFEST, Manifest, "", FORMAT)
            if _is_name(built.name) and built not in _newest_first(workspace).values():
                current.rename(graphs / dated_name(workspace, datetime.fromisoformat(built.created)))
        _discard(current)
    if not current.is_dir():
        _make_current(workspace, newest(workspace))


def _make_current(workspace: Path, name: str | None) -> None:
    graphs = workspace / GRAPHS
    if name is None:
        (graphs / CURRENT).unlink(missing_ok=True)
        return
    with replacing(graphs / CURRENT, durable=False) as link:
        link.symlink_to(name)
    sync(graphs)


def _succeed(successor: Path) -> None:
    place = successor.with_name(successor.name.removeprefix(SUCCESSOR))
    old = place.rename(place.with_name(f"{_SCRATCH}{os.urandom(4).hex()}")) if place.exists() else None
    successor.rename(place)
    sync(place.parent)
    if old:
        _discard(old)


def _discard(folder: Path) -> None:
    """Rename it first, so that no reader finds half a snapshot under its name."""
    if folder.exists():
        folder = folder.rename(folder.with_name(f"{_SCRATCH}{os.urandom(4).hex()}"))
        shutil.rmtree(folder, ignore_errors=True)


def _sync_folder(folder: Path) -> None:
    for path in (*folder.iterdir(), folder):
        sync(path)


def _is_name(name: str) -> bool:
    # Thai vowel and tone marks are neither letters nor digits to Unicode.
    allowed = all(letter in "._-" or unicodedata.category(letter)[0] in "LMN" for letter in name)
    return allowed and name[:1].isalnum() and len(name.encode()) <= MAX_NAME_BYTES and name.lower() != CURRENT
