"""Graphs to measure on, written once as adjacency files: a real crawl, and generated webs of any size."""

import lzma
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.folders import DATA, scratch
from graphbuild.storage.adjacency import BLOCK_NODES, Adjacency, encode
from graphbuild.storage.columns import Array, index_type
from graphbuild.tasks.arrays import high, key_range, low, pack, run_starts

CNR_NODES = 325_557
LOCAL_SHARE = 0.9  # Of links, those that stay within their host.
CLOSED_SHARE = 0.2  # Of hosts, those that link to no other. They are what makes PageRank converge slowly.
_DRAW_EDGES = 1 << 22


class Stored(NamedTuple):
    folder: Path
    nodes: int

    @property
    def forward(self) -> Adjacency:
        return Adjacency(self.folder, "forward", self.nodes)

    @property
    def transpose(self) -> Adjacency:
        return Adjacency(self.folder, "transpose", self.nodes)


def cnr_2000() -> Stored:
    """A crawl by the Laboratory for Web Algorithmics, in URL order: 3,216,152 edges, loops included."""

    def read() -> Array:
        if "YONGYAI_TEST_DATA" not in os.environ:
            sys.exit("set YONGYAI_TEST_DATA to the folder that holds graphs/cnr-2000.tsv.xz")
        with lzma.open(Path(os.environ["YONGYAI_TEST_DATA"], "graphs/cnr-2000.tsv.xz")) as file:
            return np.sort(pack(*np.loadtxt(file, np.uint32).T))

    return _stored("cnr-2000", CNR_NODES, read)


def generated(nodes: int, edges: int, dangling: float = 0.1, seed: int = 0) -> Stored:
    """A web of at least `edges` edges, and up to a few percent more, in which a share of the nodes dangle."""
    name = f"web-{nodes}-{edges}-{dangling}-{seed}"
    return _stored(name, nodes, lambda: _web(nodes, edges, dangling, np.random.default_rng(seed)))


def _web(nodes: int, edges: int, dangling: float, rng: np.random.Generator) -> Array:
    """Sorted edges. Host sizes and degrees have heavy tails, and a host's pages lie together."""
    ends = np.cumsum(np.minimum(10 + 30 * rng.pareto(1.1, nodes // 10 + 1), nodes // 50 + 10).astype(int))
    bounds = np.concatenate(([0], ends[ends < nodes], [nodes]))
    sizes = np.diff(bounds)
    hosts = np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes)
    closed, by_fame = rng.random(len(sizes)) < CLOSED_SHARE, rng.permutation(len(sizes))
    linking = np.flatnonzero(rng.random(nodes) >= dangling)
    activity = np.minimum(1 + rng.pareto(1.5, len(linking)), 200)
    activity /= activity.sum()

    def links_of(sources: Array) -> Array:
        count, home = len(sources), hosts[sources]
        stays = closed[home] | (rng.random(count) < LOCAL_SHARE)
        host = np.where(stays, home, by_fame[(rng.random(count) ** 3 * len(sizes)).astype(int)])
        # Menus and other hosts point at a host's first pages. The other links go to pages nearby.
        prominent = (rng.random(count) ** 4 * sizes[host]).astype(int)
        nearby = sources - bounds[host] + rng.laplace(0, 40, count).astype(int)
        page = np.where(stays & (rng.random(count) < 0.6), nearby % sizes[host], prominent)
        targets = bounds[host] + page
        return pack(sources, np.where(targets == sources, (targets + 1) % nodes, targets))

    if edges > len(linking) * min(nodes // 10, 1000):
        raise ValueError(f"{edges:,} edges are too many for a web of {len(linking):,} linking nodes")
    keys = links_of(linking)
    while len(keys) < edges:  # Repeated links are one edge, so draw until there are enough.
        sources = np.repeat(linking, rng.multinomial(edges - len(keys) + edges // 30, activity))
        keys = np.concatenate(
            [keys, *map(links_of, np.array_split(sources, len(sources) // _DRAW_EDGES + 1))]
        )
        keys.sort()
        keys = keys[run_starts(keys)]
    return keys


def _stored(name: str, nodes: int, make_edges: Callable[[], Array]) -> Stored:
    folder = DATA / "graphs" / name
    if not folder.exists():
        with scratch() as temporary:
            draft = temporary / name
            draft.mkdir()
            keys = make_edges()
            _write(draft / "forward", nodes, keys)
            _write(draft / "transpose", nodes, np.sort(pack(low(keys), high(keys))))
            folder.parent.mkdir(exist_ok=True)
            draft.rename(folder)
    return Stored(folder, nodes)


def _write(stem: Path, nodes: int, keys: Array) -> None:
    sizes = [np.zeros(1, np.int64)]
    with stem.with_suffix(".bin").open("wb") as file:
        for first in range(0, nodes, BLOCK_NODES):
            stop = min(first + BLOCK_NODES, nodes)
            part = keys[key_range(keys, first, stop)]
            halves, part_sizes = encode(
                first, np.bincount(high(part) - first, minlength=stop - first), low(part)
            )
            file.write(halves.data)
            sizes.append(part_sizes)
    starts = np.cumsum(np.concatenate(sizes))
    starts.astype(index_type(starts[-1])).tofile(stem.with_suffix(".idx"))
