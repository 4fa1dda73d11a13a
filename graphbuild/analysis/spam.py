"""TrustRank and spam mass by host (Gyöngyi et al., 2004 and 2006), and the links behind them."""

from collections.abc import Iterator, Mapping
from hashlib import sha256

import numpy as np

from graphbuild.analysis.memo import once
from graphbuild.ranking.pagerank import DAMPING
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.groups import GroupGraph
from graphbuild.storage.columns import Array


def suspects(hosts: GroupGraph, trusted: Array) -> Mapping[str, Array]:
    """`order` holds the hosts outside the mask `trusted`, suspects first. The other arrays are by host.

    One link injected into a trusted site can give a farm more trust than rank, which clears it of spam
    mass. So `suspicion` is the greater of that mass and the rank that comes from boosters.
    """

    def compute() -> dict[str, Array]:
        trust = hosts.pagerank(seeds=np.flatnonzero(trusted)).scores
        boosters, boost = _boosts(hosts, trusted)
        suspicion = np.maximum(hosts.scores - trust, boost)
        order = np.argsort(-suspicion, kind="stable")
        order = order[~trusted[order]]
        return {"order": order, "suspicion": suspicion, "trust": trust, "boosters": boosters, "boost": boost}

    return once(hosts, ("spam", sha256(trusted.tobytes()).hexdigest()), compute)


def _boosts(hosts: GroupGraph, trusted: Array) -> tuple[Array, Array]:
    """How many boosters link to each host, and the rank that they pass to it.

    A booster has no link from a trusted host, and returns every link that it has from the others.
    """
    links = hosts.to_scipy().astype(bool)
    one_way = (links > links.T).sum(axis=0)
    is_booster = (one_way == 0) & ~trusted & ~(trusted @ links)
    shares = DAMPING * hosts.scores / np.maximum(np.diff(links.indptr), 1)
    return is_booster.astype(np.int32) @ links, (shares * is_booster) @ links


def links_into(graph: Graph, host: int, sources: Array) -> Iterator[tuple[int, int]]:
    """The page edges into a host from the hosts `sources`: for each of those, the first that is found."""
    for pages in graph.hosts.page_ranges(host):
        for block in graph.transpose.blocks(pages.start, pages.stop):
            owners = graph.hosts.of_pages(block.neighbours)
            found, _, edges = np.intersect1d(sources, owners, return_indices=True)
            targets = block.first + block.offsets.searchsorted(edges, "right") - 1
            yield from zip(block.neighbours[edges].tolist(), targets.tolist(), strict=True)
            sources = np.setdiff1d(sources, found)
            if not len(sources):
                return
