"""A snapshot's search index, opened for reading. `update.py` writes it.

It is a folder under `cache/search/`, named for the snapshot's content, and is never changed once it is there.
Besides tantivy's files and those of `graphbuild.text.store`, it has:

    index.json        how it was made, and the size and checksum of every other file
    keys.bin          uint64: each node's key
    sorted_keys.bin   the same, ascending
    key_nodes.bin     uint32: the node of each of those
    thai_words.bin    the Thai words that it has, one a line
"""

import hashlib
import shutil
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import mkdtemp
from weakref import WeakKeyDictionary

import icu4py
import msgspec
import numpy as np
import tantivy

from crawler.common.errors import FormatError, NotFoundError
from crawler.common.files import read_json
from graphbuild.search.documents import Names
from graphbuild.settings import BuildSettings, keeps_text
from graphbuild.snapshot import integrity
from graphbuild.snapshot.catalogue import cache_of
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.manifest import File
from graphbuild.storage.columns import Array, map_column, map_file
from graphbuild.text.store import Texts

FORMAT = 1  # Raise it when a text would be cut or folded in another way.
SEARCH = "search"
STATE, KEYS, SORTED_KEYS, KEY_NODES = "index.json", "keys.bin", "sorted_keys.bin", "key_nodes.bin"
THAI_WORDS = "thai_words.bin"


class State(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    icu: str = icu4py.icu_version  # Another release may cut words elsewhere.
    parser: str
    has_text: bool
    unread: int  # Pages whose text could not be read.
    deleted: int  # Documents that later builds have replaced. They still count in BM25's statistics.
    names: Names
    files: dict[str, File]


class Index:
    """Threads may share one. Opening raises NotFoundError or FormatError."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise NotFoundError(
                "has no search index. A build makes that of its own graph just after publishing it, "
                "so ask again soon if one is running, and else run `yongyai build`"
            )
        try:
            self._open(folder)
        except (OSError, ValueError, FormatError) as error:
            raise FormatError(
                "has a search index that is damaged, or of another release; `yongyai build` makes it again"
            ) from error

    def _open(self, folder: Path) -> None:
        self.folder, self.state = folder, read_json(folder / STATE, State, "", FORMAT)
        self._stamps = integrity.stamps(folder, [STATE, *self.state.files])
        if (self.state.format, self.state.icu) != (FORMAT, icu4py.icu_version):
            raise ValueError("another release has written it")
        if altered := integrity.altered(folder, self.state.files, folder.parents[1]):
            raise ValueError(f"{altered[0]} was altered")
        self.texts = Texts(folder) if self.state.has_text else None
        self.keys, self.sorted_keys = (map_column(folder / name, "<u8") for name in (KEYS, SORTED_KEYS))
        self._key_nodes = map_column(folder / KEY_NODES, "<u4")
        self._thai_words = map_file(folder / THAI_WORDS)
        self.schema, self.searcher = _open_engine(folder, self.state.files)

    def words_around(self, piece: str) -> Iterator[str]:
        """The longer Thai words that hold a piece."""
        words, wanted, stop = self._thai_words, piece.encode(), 0
        while (at := words.find(wanted, stop)) >= 0:
            start, stop = words.rfind(b"\n", 0, at) + 1, words.find(b"\n", at)
            if stop - start > len(wanted):
                yield words[start:stop].decode()

    def best(self, query: tantivy.Query, limit: int) -> tuple[Array, Array, int]:
        """The nodes and the scores of the best matches, and the number of all."""
        if not limit:
            return np.empty(0, int), np.empty(0), 0
        result = self.searcher.search(query, limit, weight_by_field="weight")
        hits = result.hits
        keys = np.array(self.searcher.fast_field_values("key", [address for _, address in hits]), np.uint64)
        nodes = self._key_nodes[self.sorted_keys.searchsorted(keys)].astype(int)
        return nodes, np.array([score for score, _ in hits]), result.count  # type: ignore[attr-defined]

    def is_stale(self) -> bool:
        try:
            return integrity.stamps(self.folder, self._stamps) != self._stamps
        except OSError:
            return True


def _open_engine(folder: Path, names: Iterable[str]) -> tuple[tantivy.Schema, tantivy.Searcher]:
    """tantivy writes a lock file even to read, and a server may not write in the folder. So it gets links."""
    links = mkdtemp(prefix="yongyai-")
    try:
        for name in names:
            Path(links, name).symlink_to(folder / name)
        engine = tantivy.Index.open(links)
        engine.config_reader("manual")
        return engine.schema, engine.searcher()
    finally:
        for _ in range(2):  # A thread of the reader that it starts with may make the lock file once more.
            shutil.rmtree(links, ignore_errors=True)


def folder_of(graph: Graph) -> Path | None:
    """None for a snapshot that lies in no workspace, or whose format does not know what pages forbid."""
    if (cache := cache_of(graph.folder)) is None or graph.facts is None:
        return None
    content = "".join(file.sha256 for file in graph.manifest.files.values())
    return cache / SEARCH / hashlib.sha256(content.encode()).hexdigest()[:32]


_open: WeakKeyDictionary[Graph, Index] = WeakKeyDictionary()
_opening = threading.Lock()


def index_of(graph: Graph) -> Index:
    """It stays open for as long as the graph does. Raise as `Index` does."""
    with _opening:
        if (index := _open.pop(graph, None)) is None or index.is_stale():
            if (folder := folder_of(graph)) is None:
                raise NotFoundError("is a copy or of an old format, and only a new build has a search index")
            index = Index(folder)
        _open[graph] = index
        return index


def usable_index_of(graph: Graph) -> Index | None:
    try:
        return index_of(graph)
    except (NotFoundError, FormatError):
        return None


def lacks_index(workspace: Path, settings: BuildSettings) -> bool:
    """Whether the current snapshot could have the kind of index that the settings ask for, and has none."""
    graph = Graph.open(workspace)
    index = usable_index_of(graph)
    return folder_of(graph) is not None and not (
        index and index.state.has_text == keeps_text(workspace, settings)
    )
