"""Writing an index into a draft folder.

It starts as hard links to the files of an earlier one, which tantivy never changes. Only pages that are new
are read, and only documents whose key is new are added.
"""

import shutil
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import tantivy

from graphbuild.search import documents
from graphbuild.search.documents import NO_KEY, Names
from graphbuild.search.index import KEY_NODES, KEYS, SORTED_KEYS, THAI_WORDS, Index
from graphbuild.snapshot.graph import Graph
from graphbuild.storage.columns import Array, look_up, map_column
from graphbuild.tasks.job import Runner

TASK_NODES, _TASK_PAGES = 1 << 15, 1 << 11

_MOST_DELETED = 0.25  # Of the documents. With more, the index is written afresh from the stored texts.
_CHUNK = 1 << 20


class Draft:
    """If it `has_text`, the folder holds the graph's texts already."""

    def __init__(self, graph: Graph, folder: Path, runner: Runner, *, has_text: bool) -> None:
        self._graph, self._folder, self._runner, self._has_text = graph, folder, runner, has_text
        self.names = documents.names_of_front_pages(graph)
        self.deleted = 0

    def write(self, earlier: Index | None, heap_bytes: int) -> None:
        keys, sorted_keys = self._write_keys()
        kept = gone = np.empty(0, np.uint64)
        if earlier:
            replaced = earlier.sorted_keys[_absent(earlier.sorted_keys, sorted_keys)]
            if (deleted := earlier.state.deleted + len(replaced)) <= _MOST_DELETED * len(keys):
                kept, gone, self.deleted = earlier.sorted_keys, replaced, deleted
                self._link_files(earlier)
        engine = tantivy.Index(documents.schema(), str(self._folder))
        engine.config_reader("manual")
        writer = engine.writer(heap_bytes, 1)
        try:
            for first in range(0, len(gone), TASK_NODES):
                some = gone[first : first + TASK_NODES].tolist()
                writer.delete_documents_by_query(tantivy.Query.term_set_query(engine.schema, "key", some))
            for line in self._documents(keys, kept):
                writer.add_json(line)
            writer.commit()
        finally:
            writer.wait_merging_threads()
        self._list_thai_words(engine)
        for private in self._folder.glob("*.json"):  # tantivy lets only their owner read them.
            shutil.copymode(self._folder / KEYS, private)
        for leftover in self._folder.glob("*.jsonl"):  # Of a task that a cluster ran twice.
            leftover.unlink()

    def _ranges(self) -> Iterator[tuple[range, Names]]:
        """Of nodes, each with a task's worth of nodes or of pages."""
        count, captured = self._graph.num_nodes, self._graph.captured
        cuts = {*range(0, count, TASK_NODES), *captured[_TASK_PAGES::_TASK_PAGES], count}
        for first, stop in pairwise(sorted(cuts)):
            yield range(first, stop), {id: name for id, name in self.names.items() if first <= id < stop}

    def _write_keys(self) -> tuple[Array, Array]:
        """Return them by node, and sorted."""
        folder, task = self._folder, partial(documents.keys, self._graph.folder, self._has_text)
        with (folder / KEYS).open("wb") as file:
            for some in self._runner.each("Finding what changed", task, list(self._ranges())):
                file.write(some.data)
        keys = map_column(folder / KEYS, "<u8")
        order = keys.argsort()
        with (folder / SORTED_KEYS).open("wb") as sorted_keys, (folder / KEY_NODES).open("wb") as key_nodes:
            for first in range(0, len(order), _CHUNK):
                sorted_keys.write(keys[order[first : first + _CHUNK]].data)
                key_nodes.write(order[first : first + _CHUNK].astype("<u4").data)
        return keys, map_column(folder / SORTED_KEYS, "<u8")

    def _documents(self, keys: Array, kept: Array) -> Iterator[str]:
        """Those whose keys are not `kept`, as the workers write them."""
        tasks = []
        for nodes, names in self._ranges():
            if len(new := _absent(keys[nodes.start : nodes.stop], kept)):
                tasks.append(((nodes.start + new).astype(np.uint32), names))
        task = partial(documents.write, self._graph.folder, self._folder / KEYS, self._has_text)
        for path in self._runner.each("Indexing", task, tasks):
            with path.open(encoding="utf-8", newline="\n") as lines:
                yield from lines
            path.unlink()

    def _link_files(self, earlier: Index) -> None:
        """Those of tantivy. Ours all end in `.bin`, and are written anew."""
        for name in earlier.state.files:
            if not name.endswith(".bin"):
                try:
                    (self._folder / name).hardlink_to(earlier.folder / name)
                except OSError:  # Some file systems have no links.
                    shutil.copyfile(earlier.folder / name, self._folder / name)

    def _list_thai_words(self, engine: tantivy.Index) -> None:
        engine.reload()
        searcher = engine.searcher()
        with (self._folder / THAI_WORDS).open("w", encoding="utf-8") as file:
            for initial in map(chr, range(ord("ก"), ord("๛"))):
                file.writelines(f"{word}\n" for word, _ in searcher.terms_with_prefix("words", initial))


def _absent(keys: Array, ordered: Array) -> Array:
    """The places of those keys that `ordered` lacks."""
    chunks = ((first, keys[first : first + _CHUNK]) for first in range(0, len(keys), _CHUNK))
    return np.concatenate(
        [first + np.flatnonzero(~look_up(ordered, some)[0] & (some != NO_KEY)) for first, some in chunks]
    )
