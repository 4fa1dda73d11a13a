"""Bringing the search index up to date with the current snapshot.

The new index starts as hard links to the files of the last one, which tantivy never changes. Only documents
whose key is new are added, and only pages that are new are read. A rename publishes it, so a kill leaves
nothing that a search could take for an index.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tantivy

from crawler.common.errors import FormatError, NotFoundError, YongyaiError
from crawler.common.files import write_json
from graphbuild.executors import executor_for
from graphbuild.search import documents
from graphbuild.search.documents import NO_KEY, Names
from graphbuild.search.index import (
    KEY_NODES,
    KEYS,
    SEARCH,
    SORTED_KEYS,
    STATE,
    THAI_WORDS,
    Index,
    State,
    folder_of,
)
from graphbuild.settings import BuildSettings, keeps_text
from graphbuild.snapshot import catalogue, integrity
from graphbuild.snapshot.graph import Graph
from graphbuild.stages.cache import parser_version
from graphbuild.storage.columns import Array, look_up, map_column
from graphbuild.tasks.job import Progress, Runner
from graphbuild.tasks.memory import parse_size
from graphbuild.text.captures import page_rows
from graphbuild.text.gather import PAGES_A_WORKER, gather
from graphbuild.text.store import TEXTS, Outcome, Texts

KEPT = 3  # Indexes, of the newest snapshots. So a cursor still works after a few more builds.

_MOST_DELETED = 0.25  # Of the documents. With more, the index is written afresh from the stored texts.
_TASK_NODES, _TASK_PAGES = 1 << 15, 1 << 11
_LEAST_HEAP, _MOST_HEAP, _HEAP_SHARE = 20_000_000, 1_000_000_000, 0.15  # Of `--memory`, for tantivy.
_CHUNK = 1 << 20


class Indexed(NamedTuple):
    pages: int  # With their text.
    read: int  # Those that no earlier index had.
    unread: int
    has_text: bool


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
    draft: Path,
    has_text: bool,
    settings: BuildSettings,
    progress: Progress,
) -> Indexed:
    rows = page_rows(graph) if has_text else np.empty(0, np.int64)
    names, read, outcomes = documents.names_of_front_pages(graph), 0, np.empty(0)
    shares = len(rows) // PAGES_A_WORKER + graph.num_nodes // _TASK_NODES + 1
    with executor_for(settings, draft, [graph.folder], shares) as (executor, _):
        runner = Runner(executor, progress)
        if has_text:
            read = gather(graph, rows, earlier.texts if earlier else None, draft, runner)
            outcomes = Texts(draft).entries["outcome"]
        keys = _write_keys(graph, names, has_text, draft, runner)
        gone = (
            _absent(earlier.sorted_keys, map_column(draft / SORTED_KEYS, "<u8"))
            if earlier
            else np.empty(0, int)
        )
        deleted = earlier.state.deleted + len(gone) if earlier else 0
        # The key of a page whose text was lost stays the same when it is found again.
        if earlier and (deleted > _MOST_DELETED * len(keys) or not _is_complete(earlier, has_text)):
            earlier, deleted = None, 0
        if earlier:
            _link_files(earlier, draft)
        heap = min(max(int(_HEAP_SHARE * parse_size(settings.memory)), _LEAST_HEAP), _MOST_HEAP)
        engine = tantivy.Index(documents.schema(), str(draft))
        engine.config_reader("manual")
        writer = engine.writer(heap, 1)
        try:
            if earlier:
                for first in range(0, len(gone), _TASK_NODES):
                    some = earlier.sorted_keys[gone[first : first + _TASK_NODES]].tolist()
                    writer.delete_documents_by_query(
                        tantivy.Query.term_set_query(earlier.schema, "key", some)
                    )
            tasks = list(_new_documents(graph, keys, earlier, names))
            for path in runner.each(
                "Indexing", partial(documents.write, graph.folder, draft, has_text), tasks
            ):
                with path.open(encoding="utf-8", newline="\n") as lines:
                    for line in lines:
                        writer.add_json(line)
                path.unlink()
            writer.commit()
        finally:
            writer.wait_merging_threads()
    _list_thai_words(engine, draft / THAI_WORDS)
    for private in draft.glob("*.json"):  # tantivy lets only their owner read them.
        shutil.copymode(draft / KEYS, private)
    for leftover in draft.glob("*.jsonl"):  # Of a task that a cluster ran twice.
        leftover.unlink()
    unread = int(np.isin(outcomes, (Outcome.LOST, Outcome.UNPARSABLE)).sum())
    described = integrity.describe(draft, draft.parents[1])
    files = {name: file for name, file in described.items() if not name.endswith(".lock")}
    state = State(
        parser=parser_version(), has_text=has_text, unread=unread, deleted=deleted, names=names, files=files
    )
    write_json(draft / STATE, state)
    return Indexed(int((outcomes == Outcome.READ).sum()), read, unread, has_text)


def _ranges(graph: Graph) -> Iterator[range]:
    """Of nodes, each with a task's worth of nodes or of pages."""
    cuts = {
        *range(0, graph.num_nodes, _TASK_NODES),
        *graph.captured[_TASK_PAGES::_TASK_PAGES],
        graph.num_nodes,
    }
    return (range(*pair) for pair in pairwise(sorted(cuts)))


def _names_in(nodes: range, names: Names) -> Names:
    return {id: name for id, name in names.items() if id in nodes}


def _write_keys(graph: Graph, names: Names, has_text: bool, draft: Path, runner: Runner) -> Array:
    tasks = [(nodes, _names_in(nodes, names)) for nodes in _ranges(graph)]
    with (draft / KEYS).open("wb") as file:
        for some in runner.each(
            "Finding what changed", partial(documents.keys, graph.folder, has_text), tasks
        ):
            file.write(some.data)
    keys = map_column(draft / KEYS, "<u8")
    order = keys.argsort()
    with (draft / SORTED_KEYS).open("wb") as sorted_keys, (draft / KEY_NODES).open("wb") as key_nodes:
        for first in range(0, len(order), _CHUNK):
            sorted_keys.write(keys[order[first : first + _CHUNK]].data)
            key_nodes.write(order[first : first + _CHUNK].astype("<u4").data)
    return keys


def _absent(keys: Array, ordered: Array) -> Array:
    """The places of those keys that `ordered` lacks."""
    chunks = ((first, keys[first : first + _CHUNK]) for first in range(0, len(keys), _CHUNK))
    return np.concatenate(
        [first + np.flatnonzero(~look_up(ordered, some)[0] & (some != NO_KEY)) for first, some in chunks]
    )


def _new_documents(
    graph: Graph, keys: Array, earlier: Index | None, names: Names
) -> Iterator[tuple[Array, Array, Names]]:
    for nodes in _ranges(graph):
        own = keys[nodes.start : nodes.stop]
        places = _absent(own, earlier.sorted_keys if earlier else own[:0])
        if len(places):
            yield (
                (nodes.start + places).astype(np.uint32),
                own if len(places) == len(own) else own[places],
                _names_in(nodes, names),
            )


def _list_thai_words(engine: tantivy.Index, path: Path) -> None:
    engine.reload()
    searcher, initials = engine.searcher(), map(chr, range(ord("ก"), ord("๛")))
    with path.open("w", encoding="utf-8") as file:
        file.write("\n")
        for initial in initials:
            file.writelines(f"{word}\n" for word, _ in searcher.terms_with_prefix("words", initial))


def _link_files(earlier: Index, draft: Path) -> None:
    """Those of tantivy. Ours all end in `.bin`, and are written anew."""
    for name in earlier.state.files:
        if not name.endswith(".bin"):
            try:
                (draft / name).hardlink_to(earlier.folder / name)
            except OSError:  # Some file systems have no links.
                shutil.copyfile(earlier.folder / name, draft / name)
