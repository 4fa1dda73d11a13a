"""Costly results, computed once for a snapshot: kept under the workspace's `cache/`, or in memory."""

import hashlib
import os
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast
from weakref import ref

import msgspec
import numpy as np

from graphbuild.snapshot import integrity
from graphbuild.snapshot.catalogue import cache_of
from graphbuild.snapshot.level import Level
from graphbuild.snapshot.manifest import File
from graphbuild.storage.columns import Array

FORMAT = 2  # Part of a result's name, so those of other formats are never read.
KEPT_RESULTS = 32  # Anyone may ask with new parameters, and must not fill the disk.

_INDEX = "files.json"

Function = TypeVar("Function", bound=Callable[..., object])


def keep_last(count: int) -> Callable[[Function], Function]:
    """Remember the last results of `function(graph, *hashable)`, for the next rows of an answer.

    A result must not refer to the graph, so that a removed snapshot can close.
    """

    def decorate(function: Function) -> Function:
        remembered = lru_cache(count)(lambda graph, *arguments: function(graph(), *arguments))
        return cast(Function, wraps(function)(lambda graph, *arguments: remembered(ref(graph), *arguments)))

    return decorate


def once(
    graph: Level[Any, Any], key: tuple[object, ...], compute: Callable[[], Mapping[str, Array]]
) -> Mapping[str, Array]:
    """Return what `compute` gives, or gave before for this key. Only a writable workspace keeps it."""
    if (cache := cache_of(graph.folder)) is None:
        return compute()
    identity = FORMAT, graph.level_name, [file.sha256 for file in graph.manifest.files.values()], key
    folder = cache / "results" / hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
    with suppress(OSError, ValueError, EOFError, msgspec.DecodeError):
        names, files = msgspec.json.decode(
            (folder / _INDEX).read_bytes(), type=tuple[list[str], dict[str, File]]
        )
        if files.keys() == {f"{name}.npy" for name in names} and not integrity.altered(folder, files, cache):
            return {name: np.load(folder / f"{name}.npy", mmap_mode="r") for name in names}
    result = compute()
    with suppress(OSError):
        _store(folder, result, cache)
    return result


def _store(folder: Path, result: Mapping[str, Array], cache: Path) -> None:
    draft = folder.with_name(f"{folder.name}.{os.urandom(4).hex()}")
    draft.mkdir(parents=True)
    try:
        for name, values in result.items():
            np.save(draft / f"{name}.npy", values, allow_pickle=False)
        index = list(result), integrity.describe(draft, cache)
        (draft / _INDEX).write_bytes(msgspec.json.encode(index))
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    for old in sorted(folder.parent.iterdir(), key=lambda path: -path.stat().st_mtime)[KEPT_RESULTS:]:
        shutil.rmtree(old, ignore_errors=True)
