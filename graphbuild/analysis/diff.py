"""What changed between two snapshots. Both number their nodes in one URL order, so ids map monotonically."""

import shlex
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from crawler.common import urls
from crawler.common.errors import UsageError
from graphbuild.analysis.memo import once
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.level import find_row
from graphbuild.storage.adjacency import Block
from graphbuild.storage.columns import (
    CAPTURE,
    FORBIDDEN,
    LISTED,
    UNLINKED_FILE,
    AliasReason,
    Array,
)

CHUNK_URLS = 1 << 16
MAX_MOVES = 10_000
FATES = ("revisited", "gone", "blocked", "redirected", "failed", "not_visited")
_STATUSES = {
    "gone": (404, 410),
    "blocked": (401, 402, 403, 407, 429, 451, FORBIDDEN),
    "redirected": (300, 301, 302, 303, 307, 308),
    "revisited": (304,),
}
_REDIRECTS = {AliasReason.PERMANENT_REDIRECT: 301, AliasReason.TEMPORARY_REDIRECT: 302}


class Diff:
    """`pages` are the old ids of OLD's fetched pages, and `fates` their places in FATES."""

    def __init__(self, old: Graph, new: Graph) -> None:
        if _rules(old) != _rules(new):
            raise UsageError(
                f"graphs {old.name} and {new.name} tell pages apart by different rules, so their URLs do not "
                f"compare; {_remedy(old, new)}"
            )
        key = "diff", [file.sha256 for file in old.manifest.files.values()]
        found = once(new, key, lambda: _compare(old, new))
        self.to_new, self.to_old = found["to_new"], found["to_old"]  # -1 for a URL that the other lacks
        self.pages, self.fates, self.statuses = found["pages"], found["fates"], found["statuses"]
        self.gained, self.moves = found["gained"], found["moves"]  # new ids
        self.links_lost = OwnLinks(old, new, self.to_new, found["lost_blocks"])
        self.links_gained = OwnLinks(new, old, self.to_old, found["gained_blocks"])


class OwnLinks:
    """The edges that one graph has and the other lacks. Only each block's count is kept."""

    def __init__(self, graph: Graph, other: Graph, to_other: Array, blocks: Array) -> None:
        self._sides, self._blocks = (graph, other, to_other), blocks
        self.total = int(blocks[:, 2].sum())

    def read(self, offset: int, limit: int) -> list[list[int]]:
        """Sources and targets, in id order."""
        graph, other, to_other = self._sides
        pairs: list[list[int]] = []
        for first, stop, count in self._blocks.tolist():
            if offset < count and len(pairs) < limit:
                own = [_own_edges(block, other, to_other) for block in graph.forward.blocks(first, stop)]
                pairs += np.concatenate(own)[offset : offset + limit - len(pairs)].tolist()
            offset = max(offset - count, 0)
        return pairs


def _rules(graph: Graph) -> tuple[bool, bool]:
    return graph.manifest.options.keep_query, graph.manifest.has_aliases


def _remedy(*graphs: Graph) -> str:
    """The command that makes one of the graphs again from the same captures, by the other's rules."""
    # Queries without aliases can no longer be built.
    stale, model = sorted(graphs, key=lambda graph: (_rules(graph) != (True, False), graph.manifest.created))
    name = f"{stale.name}-rebuilt"
    words = ["yongyai", "build"]
    if not all(file.path.startswith("repository/") for file in stale.inputs):
        words += [str(stale.workspace / file.path) for file in stale.inputs]
    words += ["--keep-query" if model.manifest.options.keep_query else "--no-keep-query"]
    words += ["--as-of", stale.manifest.options.as_of or stale.manifest.created, "--name", name]
    return (
        f"run `{shlex.join([*words, '-d', str(stale.workspace)])}`, and use {name} in place of {stale.name}"
    )


def _compare(old: Graph, new: Graph) -> dict[str, Array]:
    to_new, to_old = _match(old, new)
    pages, fetched = (graph.flagged(["fetched"], 0, graph.num_nodes) for graph in (old, new))
    before, after = _last_attempts(old, pages), _last_attempts(new, to_new[pages])
    for id, date, status in _unlinked(old, new):
        if (row := find_row(pages.data, id)) is not None:
            after[["date", "status", "offset"]][row] = date, status, before["offset"][row]
            after["fetched"][row] = 200 <= status < 300
    fates, statuses = _fates(before, after)
    kept = [to_new[pages]]
    for row in np.flatnonzero(to_new[pages] < 0).tolist() if new.aliases else ():
        if alias := new.aliases and new.aliases.find(old.url(pages.item(row))):
            id, reason = alias
            fates[row] = FATES.index("redirected" if reason in _REDIRECTS else "revisited")
            statuses[row] = _REDIRECTS.get(reason, 200)
            kept += (
                [] if reason in _REDIRECTS else [np.array([id])]
            )  # It is the same page under another name.
    with ThreadPoolExecutor(2) as threads:
        lost, gained = threads.map(_count_own_edges, (old, new), (new, old), (to_new, to_old))
    return {
        "to_new": to_new,
        "to_old": to_old,
        "pages": pages,
        "fates": fates,
        "statuses": statuses,
        "gained": fetched[~np.isin(fetched, np.concatenate(kept), kind="table")],
        "moves": _moves(old, new, to_old),
        "lost_blocks": lost,
        "gained_blocks": gained,
    }


def _match(old: Graph, new: Graph) -> tuple[Array, Array]:
    """Merge the two lists of URLs by chunks: the chunk that ends first can meet no later one."""
    import pyarrow.compute as pc

    to_new, to_old = (np.full(graph.num_nodes, -1, np.int32) for graph in (old, new))
    olds, news = _chunks(old), _chunks(new)
    left, right = next(olds, None), next(news, None)
    while left and right:
        (old_first, old_urls, old_end), (new_first, new_urls, new_end) = left, right
        places = pc.index_in(old_urls, value_set=new_urls).fill_null(-1).to_numpy()
        found = np.flatnonzero(places >= 0)
        old_ids, new_ids = old_first + found, new_first + places[found]
        to_new[old_ids], to_old[new_ids] = new_ids, old_ids
        if old_end <= new_end:
            left = next(olds, None)
        if new_end <= old_end:
            right = next(news, None)
    return to_new, to_old


def _chunks(graph: Graph) -> Iterator[tuple[int, Any, str]]:
    """Each chunk's first id, its URLs in Arrow, and its last sort key."""
    for first in range(0, graph.num_nodes, CHUNK_URLS):
        stop = min(first + CHUNK_URLS, graph.num_nodes)
        yield first, graph.urls.to_arrow(first, stop), urls.sort_key(graph.urls[stop - 1])


def _last_attempts(graph: Graph, ids: Array) -> Array:
    """The nodes' captures, with the date and status of the last attempt. All zero where there is none."""
    captured = np.asarray(graph.captured)
    attempts = np.zeros(len(ids), CAPTURE)
    known = np.isin(ids, captured, kind="table")
    attempts[known] = graph.captures[captured.searchsorted(ids[known])]
    retried = np.isin(ids, graph.attempts["id"], kind="table")
    later = graph.attempts[graph.attempts["id"].searchsorted(ids[retried])]
    attempts["date"][retried], attempts["status"][retried] = later["date"], later["status"]
    attempts["fetched"][retried] = False
    return attempts


def _unlinked(old: Graph, new: Graph) -> Iterator[tuple[int, int, int]]:
    """The old id, date and status of the last attempts at URLs that are no node of NEW."""
    if UNLINKED_FILE in new.manifest.files:
        with (new.folder / UNLINKED_FILE).open() as lines:
            for url, date, status in (line.split("\t") for line in lines):
                if (id := old.named(url)) is not None:
                    yield id, int(date), int(status)


def _fates(before: Array, after: Array) -> tuple[Array, Array]:
    fates = np.where(after["fetched"], FATES.index("revisited"), FATES.index("failed")).astype(np.int8)
    for fate, statuses in _STATUSES.items():
        fates[np.isin(after["status"], statuses)] = FATES.index(fate)
    same = ["date", "status", "offset"]  # The offset tells apart two captures of one second.
    unvisited = (before[same] == after[same]) | (after == np.zeros(1, CAPTURE))
    fates[unvisited] = FATES.index("not_visited")
    return fates, np.where(unvisited | (after["status"] > LISTED), 0, after["status"])


def _moves(old: Graph, new: Graph, to_old: Array) -> Array:
    """The shared nodes whose PageRank changed most."""
    ids = np.flatnonzero(to_old >= 0)
    sizes = np.abs(new.scores[ids] - old.scores[to_old[ids]])
    least = np.partition(sizes, -MAX_MOVES)[-MAX_MOVES] if len(sizes) > MAX_MOVES else 0
    kept = (sizes >= least) & (sizes > 0)
    moves: Array = ids[kept][np.argsort(-sizes[kept], kind="stable")[:MAX_MOVES]]
    return moves


def _count_own_edges(graph: Graph, other: Graph, to_other: Array) -> Array:
    blocks = graph.forward.blocks()
    counts = [(block.first, block.nodes.stop, len(_own_edges(block, other, to_other))) for block in blocks]
    return np.array(counts, np.int64).reshape(-1, 3)


def _own_edges(block: Block, other: Graph, to_other: Array) -> Array:
    """A block's edges that `other` lacks, as rows of source and target."""
    sources = block.owners()
    starts, ends = to_other[sources].astype(np.int64), to_other[block.neighbours]
    shared = np.flatnonzero((starts >= 0) & (ends >= 0))
    own = np.ones(len(sources), bool)
    if len(shared):
        wanted = starts[shared] << 32 | ends[shared]  # Ascending, as the mapping is.
        for theirs in other.forward.blocks(int(wanted[0] >> 32), int(wanted[-1] >> 32) + 1):
            edges = theirs.owners() << 32 | theirs.neighbours
            places = wanted.searchsorted(edges).clip(max=len(wanted) - 1)
            own[shared[places[wanted[places] == edges]]] = False
    return np.column_stack((sources[own], block.neighbours[own]))
