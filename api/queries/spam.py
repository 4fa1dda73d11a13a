"""Hosts whose rank does not come from trusted ones, with the evidence."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from api.asking.query import Rows
from crawler.common.errors import NotFoundError
from crawler.common.urls import readable
from graphbuild.analysis.patterns import matching
from graphbuild.analysis.spam import links_into, suspects
from graphbuild.snapshot.graph import Graph
from graphbuild.storage.columns import Array

EXAMPLES = 3
NAMED_UNKNOWN = 10

Trusted = Annotated[
    list[str],
    Meta(
        min_length=1,
        max_length=100_000,
        description="Hosts, patterns such as `*.ac.th`, or `seeds`. In a command, also files of hosts.",
    ),
]


class Suspect(Struct):
    id: int
    url: str
    suspicion: float
    pagerank: float
    trustrank: float
    spam_mass: float
    trusted_links: int
    reasons: str
    examples: str
    note: str


def spam(graph: Graph, trusted: Trusted) -> Rows[Suspect]:
    """The hosts most likely to be link spam, with reasons and example links."""
    hosts = graph.hosts
    is_trusted, note = _trusted_hosts(graph, trusted)
    found = suspects(hosts, is_trusted)

    def row(id: int) -> Suspect:
        rank, trust = hosts.scores.item(id), found["trust"].item(id)
        sources = hosts.backlinks(id)
        vouching = is_trusted[sources]
        links = int(hosts.in_links[id][vouching].sum())
        mass = 1 - trust / rank
        reasons = [f"trust leaves {mass:.0%} of its rank unexplained"] if mass > 0 else []
        if boosters := found["boosters"].item(id):
            reasons.append(f"{found['boost'].item(id) / rank:.0%} of its rank is from boosters ({boosters})")
        reasons = reasons or ["trust explains its rank"]
        reasons.append(f"links from trusted pages: {links or 'none'}")
        examples = _examples(graph, id, sources[vouching] if links else sources)
        scores = found["suspicion"].item(id), rank, trust, mass
        return Suspect(id, hosts.url(id), *scores, links, "; ".join(reasons), examples, note)

    return Rows.each(found["order"], row)


def _trusted_hosts(graph: Graph, patterns: list[str]) -> tuple[Array, str]:
    """A mask over the hosts, and a note on the patterns that match none."""
    mask = np.zeros(graph.hosts.num_nodes, bool)
    unknown = []
    for pattern in dict.fromkeys(patterns):
        try:
            ranges = matching(graph, pattern, "host")
        except NotFoundError:
            ranges = []
        for ids in ranges:
            mask[ids.start : ids.stop] = True
        if not any(ranges):
            unknown.append(pattern[:100])
    names = ", ".join(unknown[:NAMED_UNKNOWN]) + (", …" if unknown[NAMED_UNKNOWN:] else "")
    if not mask.any():
        raise NotFoundError(f"no trusted host is in graph {graph.name} ({names}); try one like `*.ac.th`")
    return mask, f"trusted, but not in the graph ({len(unknown)}): {names}" if unknown else ""


def _examples(graph: Graph, host: int, sources: Array) -> str:
    """A link from each of the best-ranked of some hosts."""
    best = sources[np.argsort(-graph.hosts.scores[sources], kind="stable")[:EXAMPLES]]
    links = ((graph.url(edge[0]), graph.link(*edge)) for edge in links_into(graph, host, best))
    return " | ".join(f"{readable(source)} “{link.anchor}” → {readable(link.url)}" for source, link in links)
