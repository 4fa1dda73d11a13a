"""League tables."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, cast

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import asdict

from api.asking.lookup import AtLevel, Fetched, Within
from api.asking.query import Rows
from crawler.common.errors import UsageError
from graphbuild.analysis.centrality import harmonic, hits
from graphbuild.analysis.patterns import is_seeds, matching
from graphbuild.analysis.top import Measure, Ranking
from graphbuild.analysis.topical import topic_leaders
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.groups import GroupGraph
from graphbuild.snapshot.level import Flag
from graphbuild.storage.columns import Array

PER_HOST = 3

Order = Literal[Measure, "authority", "hub", "harmonic", "topic"]
PerHost = Annotated[int, Meta(ge=0, description=f"By topic, pages a host: {PER_HOST} by default, 0 for all.")]


class TopPage(Struct):
    id: int
    url: str
    title: str
    pagerank: float
    in_degree: int
    out_degree: int
    linking_domains: int


class TopicPage(Struct):
    id: int
    url: str
    title: str
    topic: float | None
    topic_pagerank: float
    pagerank: float


class TopGroup(Struct):
    id: int
    url: str
    title: None
    pagerank: float
    in_degree: int
    out_degree: int
    linking_domains: int
    links: int  # Page edges from other nodes.
    outcome: str | None


class HitsGroup(TopGroup):
    authority: float
    hub: float


class HarmonicGroup(TopGroup):
    harmonic: float
    harmonic_error: float


Leader = TopPage | TopicPage | TopGroup | HitsGroup | HarmonicGroup


def top(
    graph: Graph,
    by: Annotated[Order, Meta(description="What to order by.")] = "pagerank",
    level: AtLevel = "page",
    within: Within = None,
    fetched: Fetched = True,
    per_host: PerHost | None = None,
) -> Rows[Leader]:
    """The leading pages, hosts, domains or entities."""
    if by == "topic" and level != "page":
        raise UsageError("a topic scores pages, not sites; leave out `level`, and set `per_host` to 1")
    if by != "topic" and per_host is not None:
        raise UsageError("`per_host` applies only when `by` is topic; leave it out")
    nodes = graph.level(level)
    flags: list[Flag] = ["known"] if fetched else []
    ranges = [range(nodes.num_nodes)]
    if within and is_seeds(within):
        flags.append("seed")
    elif within:
        ranges = matching(graph, within, level)
    if by == "topic":
        return _by_topic(graph, ranges, flags, PER_HOST if per_host is None else per_host)
    kind: type[TopPage | TopGroup] = TopPage if level == "page" else TopGroup
    scores: Mapping[str, Array] = {}
    if by in ("authority", "hub", "harmonic"):
        if not isinstance(nodes, GroupGraph):
            raise UsageError(f"{by} is a measure of sites; set `level` to host, domain or entity")
        kind, scores = (HarmonicGroup, harmonic(nodes)) if by == "harmonic" else (HitsGroup, hits(nodes))
    ranking = Ranking(nodes, scores[by] if scores else cast(Measure, by), ranges, flags)

    def row(id: int) -> Leader:
        values = asdict(nodes.node(id)) | {name: column.item(id) for name, column in scores.items()}
        values["links"] = nodes.in_link_counts(np.array([id])).item()
        return kind(*(values[name] for name in kind.__struct_fields__))

    return Rows(
        ranking.total, lambda offset, limit: list(map(row, ranking.ids(offset, limit).tolist())), (kind,)
    )


def _by_topic(graph: Graph, ranges: Sequence[range], flags: list[Flag], per_host: int) -> Rows[Leader]:
    ids, scores = topic_leaders(graph, ranges, flags, per_host)

    def row(place: int) -> TopicPage:
        node = graph.node(ids.item(place))
        return TopicPage(node.id, node.url, node.title, node.topic, scores.item(place), node.pagerank)

    return Rows.each(range(len(ids)), row, TopicPage)
