"""Checking files against their SHA-256, without reading gigabytes for every look-up.

As git's index does, a *receipt* keeps the verdict on each file beside its *stamp*, which any write changes.
Only a file without one is read. Receipts are cache: a lost or damaged one costs time and nothing else.
"""

import hashlib
import logging
import os
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from graphbuild.snapshot.manifest import File

SMALL_BYTES = 4 << 20  # A folder of up to this size is read every time, in a few milliseconds.
KEPT_RECEIPTS = 256
ANNOUNCED_BYTES = 1 << 30  # From here on, the wait needs a word.

_TICK_S, _COARSE_TICK_S = 0.02, 2.0  # Of a file system's clock. FAT's counts in twos of seconds.


class Stamp(NamedTuple):
    """No device, whose number may change with a reboot. No program can set `changed_ns` back."""

    inode: int
    size: int
    modified_ns: int
    changed_ns: int


def stamps(folder: Path, names: Iterable[str]) -> dict[str, Stamp]:
    found = ((name, os.stat(f"{folder}/{name}")) for name in names)  # noqa: PTH116 - pathlib is slow
    return {
        name: Stamp(stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in found
    }


def describe(folder: Path, cache: Path) -> dict[str, File]:
    """Hash a finished folder's files, and leave a receipt that holds after the folder is renamed."""
    seen = stamps(folder, sorted(path.name for path in folder.iterdir()))
    paths = _receipt_paths(folder, seen.values(), cache)
    digests = _digests(folder, seen, for_receipt=bool(paths))
    files = {name: File(stamp.size, digests[name]) for name, stamp in seen.items()}
    _save(paths, {_claim(seen[name], files[name]): True for name in files})
    return files


def altered(folder: Path, files: Mapping[str, File], cache: Path | None) -> list[str]:
    """The names of the files that are not as described. `cache` is the workspace's, if there is one."""
    seen = stamps(folder, files)
    paths = _receipt_paths(folder, seen.values(), cache)
    verdicts, claims = _load(paths), {name: _claim(seen[name], file) for name, file in files.items()}
    if unknown := {name: seen[name] for name in files if claims[name] not in verdicts}:
        if (size := sum(stamp.size for stamp in unknown.values())) >= ANNOUNCED_BYTES:
            logging.getLogger(__name__).warning("Checking %.1f GB of new files in %s", size / 1e9, folder)
        for name, digest in _digests(folder, unknown, for_receipt=bool(paths)).items():
            verdicts[claims[name]] = digest == files[name].sha256
        _save(paths, {claim: verdicts[claim] for claim in claims.values()})
    return [name for name in files if not verdicts[claims[name]]]


def _claim(stamp: Stamp, file: File) -> str:
    return " ".join(map(str, (*stamp, file.sha256)))


def _digests(folder: Path, seen: Mapping[str, Stamp], for_receipt: bool) -> dict[str, str]:
    def digest(name: str) -> str:
        with (folder / name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    if not for_receipt:
        return {name: digest(name) for name in seen}
    # A second write within one tick leaves the stamp as it was, so let that tick pass before reading.
    time.sleep(_TICK_S if any(stamp.changed_ns % 10**9 for stamp in seen.values()) else _COARSE_TICK_S)
    names = sorted(seen, key=lambda name: -seen[name].size)
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        return dict(zip(names, threads.map(digest, names), strict=True))


def _receipt_paths(folder: Path, seen: Iterable[Stamp], cache: Path | None) -> list[Path]:
    """In the workspace's cache, and in the user's for a folder that is copied out or read-only."""
    if sum(stamp.size for stamp in seen) <= SMALL_BYTES:
        return []
    caches = [cache] if cache else []
    with suppress(RuntimeError):  # The user has no home.
        caches.append(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "yongyai")
    return [each / "receipts" / f"{folder.stat().st_ino}.json" for each in caches]


def _load(paths: list[Path]) -> dict[str, bool]:
    verdicts: dict[str, bool] = {}
    for path in paths:
        with suppress(OSError, ValueError, msgspec.DecodeError):
            verdicts |= msgspec.json.decode(path.read_bytes(), type=dict[str, bool])
    return verdicts


def _save(paths: list[Path], verdicts: dict[str, bool]) -> None:
    """To the first place that takes it. A half-written receipt does not decode, so it needs no draft."""
    for path in paths:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(msgspec.json.encode(verdicts))
            for old in sorted(path.parent.iterdir(), key=os.path.getmtime)[:-KEPT_RECEIPTS]:
                old.unlink()
            return
