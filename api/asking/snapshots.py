"""A workspace's snapshots, kept open between questions."""

import os
import time
from pathlib import Path

from crawler.common.errors import NotFoundError
from graphbuild import Graph
from graphbuild.snapshot.catalogue import CURRENT, GRAPHS, names

MAX_OPEN = 4
RECHECK_S = 0.02  # How often to check a snapshot's files. One check costs as much as a look-up.


class NoGraphError(NotFoundError):
    """Nothing is built yet, which says nothing about the URL that was asked for."""

    code = "no_graph"


class Snapshots:
    def __init__(self, workspace: Path) -> None:
        self.workspace = workspace
        self._graphs = str(workspace / GRAPHS)
        self._open: dict[str, tuple[object, float, Graph]] = {}

    def get(self, name: str | None = None) -> Graph:
        """The named snapshot, or the newest. One `stat` a call notices a new build at once."""
        key = name or CURRENT
        identity = self._identity(key)
        known, checked_at, graph = self._open.pop(key, (None, 0.0, None))
        if graph is not None and (now := time.monotonic()) >= checked_at + RECHECK_S:
            checked_at, graph = now, None if graph.is_stale() else graph
        if graph is None or known != identity:
            graph = self._load(name)
        self._open[key] = identity, checked_at, graph
        if len(self._open) > MAX_OPEN:
            del self._open[next(iter(self._open))]  # The least recently used.
        return graph

    def close_removed(self) -> None:
        """Let go of snapshots that were deleted, whose disk space an open map would hold."""
        for key, (*_, graph) in list(self._open.items()):
            if not graph.folder.exists():
                self._open.pop(key, None)

    def _identity(self, name: str) -> object:
        try:
            folder = os.stat(f"{self._graphs}/{name}")  # noqa: PTH116 - pathlib takes five times as long
        except (OSError, ValueError):
            return None
        return folder.st_ino, folder.st_mtime_ns

    def _load(self, name: str | None) -> Graph:
        try:
            return Graph.open(self.workspace, name)
        except NotFoundError as error:
            if names(self.workspace) or name:
                raise
            raise NoGraphError(f"{error}, or name another workspace with -d") from None
