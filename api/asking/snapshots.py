"""A workspace's snapshots, kept open between questions."""

import os
import time
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from crawler.common.errors import NotFoundError, YongyaiError
from graphbuild import Graph
from graphbuild.snapshot.catalogue import CURRENT, GRAPHS, names
from graphbuild.snapshot.groups import SiteLevel

MAX_OPEN = 4
RECHECK_S = 0.02  # How often to check a snapshot's files. One check costs as much as a look-up.


class NoGraphError(NotFoundError):
    """Nothing is built yet, which says nothing about the URL that was asked for."""

    code = "no_graph"


@dataclass(slots=True)
class _Kept:
    graph: Graph
    identity: object
    checked_at: float
    used_at: float


class Snapshots:
    """Threads may share one."""

    def __init__(self, workspace: Path) -> None:
        self.workspace = workspace
        self._graphs = str(workspace / GRAPHS)
        self._kept: dict[str, _Kept] = {}

    def get(self, name: str | None = None) -> Graph:
        """The named snapshot, or the newest. Opening it may mean hashing gigabytes."""
        return self.if_open(name) or self._open(name)

    def if_open(self, name: str | None = None) -> Graph | None:
        """One `stat` a call notices a new build at once."""
        key, now = name or CURRENT, time.monotonic()
        kept = self._kept.get(key)
        if kept is None or kept.identity != self.identity(key):
            return None
        if now >= kept.checked_at + RECHECK_S:
            if kept.graph.is_stale():
                return None
            kept.checked_at = now
        kept.used_at = now
        return kept.graph

    def close_removed(self) -> None:
        """Let go of snapshots that were deleted or replaced, whose disk space an open map would hold."""
        for key, kept in self._kept.copy().items():
            if kept.identity != self.identity(key) or not kept.graph.folder.exists():
                self._kept.pop(key, None)

    def _open(self, name: str | None) -> Graph:
        key = name or CURRENT
        self._kept.pop(key, None)
        # If `forget` or a build swaps the folder meanwhile, neither the graph nor an error can be trusted.
        while True:
            identity = self.identity(key)
            try:
                graph = self._load(name)
            except (YongyaiError, OSError, ValueError, TypeError):
                if self.identity(key) == identity:
                    raise
            else:
                if self.identity(key) == identity:
                    break
        now = time.monotonic()
        self._kept[key] = _Kept(graph, identity, now, now)
        by_last_use = sorted(self._kept.copy().items(), key=lambda item: item[1].used_at)
        for unused, _ in by_last_use[:-MAX_OPEN]:
            self._kept.pop(unused, None)
        return graph

    def identity(self, name: str | None) -> Hashable:
        """What tells a snapshot from a later one of the same name."""
        try:
            folder = os.stat(f"{self._graphs}/{name or CURRENT}")  # noqa: PTH116 - pathlib takes five times as long
        except (OSError, ValueError):
            return None
        return folder.st_ino, folder.st_mtime_ns

    def _load(self, name: str | None) -> Graph:
        try:
            graph = Graph.open(self.workspace, name)
        except NotFoundError as error:
            if names(self.workspace) or name:
                raise
            raise NoGraphError(f"{error}, or name another workspace with -d") from None
        # Later, the folder may be another snapshot's.
        for level in graph.manifest.levels:
            graph.sites(cast(SiteLevel, level))
        return graph
