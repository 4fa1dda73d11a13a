"""Bringing the search index up to date with the current snapshot.

A rename publishes it, so a kill leaves nothing that a search could take for an index.
"""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crawler.common.errors import FormatError, NotFoundError, YongyaiError
from crawler.common.files import write_json
from graphbuild.executors import executor_for
from graphbuild.search.index import (
    SEARCH,
    STATE,
    Index,
    State,
    folder_of,
)
from graphbuild.search.writing import TASK_NODES, Draft
from graphbuild.settings import BuildSettings, keeps_text
from graphbuild.snapshot import catalogue, integrity
from graphbuild.snapshot.graph import Graph
from graphbuild.stages.cache import parser_version
from graphbuild.tasks.job import Progress, Runner
from graphbuild.tasks.memory import parse_size
from graphbuild.text.captures import page_rows
from graphbuild.text.gather import PAGES_A_WORKER, gather
from graphbuild.text.store import TEXTS, Outcome, Texts

KEPT = 3  # Indexes, of the newest snapshots. So a cursor still works after a few more builds.

_LEAST_HEAP, _MOST_HEAP, _HEAP_SHARE = 20_000_000, 1_000_000_000, 0.15  # Of `--memory`, for tantivy.


class Indexed(NamedTuple):
    pages: int  # With their text.
    read: int  # Those that no earlier index had.
    unread: int


def update_index(workspace: Path, settings: BuildSettings, progress: Progress) -> Indexed | None:
    """Return None if there was nothing to do."""
    with catalogue.building(workspace):
        graph, has_text = Graph.open(workspace), keeps_text(workspace, settings)
        if (folder := folder_of(graph)) is None:
            return None
        folder.parent.mkdir(parents=True, exist_ok=True)
        _prune(folder, has_text)
        earlier = None if settings.from_scratch else _last_index(folder)
        if earlier and earlier.folder == folder and _is_complete(earlier, has_text):
            return None
        (draft := folder.with_name(f".{os.urandom(4).hex()}")).mkdir()
        try:
            indexed = _write(graph, earlier, draft, has_text, settings, progress)
            shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)
        except (OSError, ValueError) as error:  # tantivy raises the second for a full disk.
            raise YongyaiError(
                f"graph {graph.name} is ready, but its search index could not be written ({error}); "
                "free some disk and build again"
            ) from error
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return indexed


def discard_indexes(workspace: Path) -> bool:
    """Tell whether there were any. Even a deleted document leaves its words in an index's files."""
    folders = _newest_first(workspace / catalogue.CACHE / SEARCH)
    for folder in folders:
        shutil.rmtree(folder)
    return bool(folders)


def stale_indexes(workspace: Path, snapshots: Iterable[str]) -> list[Path]:
    """The folders that are the index of none of some snapshots."""
    used = set()
    for name in snapshots:
        with suppress(YongyaiError):
            used.add(folder_of(Graph.open(workspace, name)))
    return [
        folder
        for folder in _newest_first(workspace.resolve() / catalogue.CACHE / SEARCH)
        if folder not in used
    ]


def _prune(wanted: Path, has_text: bool) -> None:
    """Make room for a new index. Remove what a kill has left, and all text if there is to be none."""
    folders = _newest_first(wanted.parent)
    sound = [each for each in folders if each.name[0] != "." and (has_text or not (each / TEXTS).exists())]
    others = [folder for folder in sound if folder != wanted]
    for folder in folders:
        if folder not in sound or folder in others[KEPT - 1 :]:
            shutil.rmtree(folder, ignore_errors=True)


def _newest_first(indexes: Path) -> list[Path]:
    return sorted(indexes.glob("*"), key=lambda folder: -folder.stat().st_mtime_ns)


def _last_index(wanted: Path) -> Index | None:
    for folder in wanted, *_newest_first(wanted.parent):
        with suppress(NotFoundError, FormatError):
            if (index := Index(folder)).state.parser == parser_version():
                return index
    return None


def _is_complete(index: Index, has_text: bool) -> bool:
    has_lost = index.texts is not None and Outcome.LOST in index.texts.entries["outcome"]
    return index.state.has_text == has_text and not has_lost


def _write(
    graph: Graph,
    earlier: Index | None,
    folder: Path,
    has_text: bool,
    settings: BuildSettings,
    progress: Progress,
) -> Indexed:
    rows = page_rows(graph) if has_text else np.empty(0, np.int64)
    shares = len(rows) // PAGES_A_WORKER + graph.num_nodes // TASK_NODES + 1
    heap_bytes = min(max(int(_HEAP_SHARE * parse_size(settings.memory)), _LEAST_HEAP), _MOST_HEAP)
    with executor_for(settings, folder, [graph.folder], shares) as (executor, _):
        runner = Runner(executor, progress)
        read = gather(graph, rows, earlier.texts if earlier else None, folder, runner) if has_text else 0
        draft = Draft(graph, folder, runner, has_text=has_text)
        # The key of a page whose text was lost stays the same when it is found again.
        draft.write(earlier if earlier and _is_complete(earlier, has_text) else None, heap_bytes)
    outcomes = Texts(folder).entries["outcome"] if has_text else np.empty(0)
    unread = int(np.isin(outcomes, (Outcome.LOST, Outcome.UNPARSABLE)).sum())
    described = integrity.describe(folder, folder.parents[1])
    state = State(
        parser=parser_version(),
        has_text=has_text,
        unread=unread,
        deleted=draft.deleted,
        names=draft.names,
        files={name: file for name, file in described.items() if not name.endswith(".lock")},
    )
    write_json(folder / STATE, state)
    return Indexed(int((outcomes == Outcome.READ).sum()), read, unread)
