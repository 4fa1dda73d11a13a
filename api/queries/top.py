"""League tables."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from api.asking.lookup import AtLevel
from api.asking.query import Rows
from crawler.common.errors import UsageError
from graphbuild.analysis.patterns import matching
from graphbuild.analysis.top import Measure, Ranking
from graphbuild.analysis.topical import topic_leaders
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.level import Flag

PER_HOST = 3

Order = Literal[Measure, "topic"]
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


def top(
    graph: Graph,
    by: Annotated[Order, Meta(description="What to order by.")] = "pagerank",
    level: AtLevel = "page",
    within: Annotated[str | None, Meta(description="`*.ac.th`, a host, `host/path/*`, or `seeds`.")] = None,
    fetched: Annotated[bool, Meta(description="Leave out what was linked to but not fetched.")] = True,
    per_host: PerHost | None = None,
) -> Rows[TopPage | TopicPage | TopGroup]:
    """The leading pages, hosts or domains."""
    if by == "topic" and level != "page":
        raise UsageError(f"a topic scores pages, not {level}s; leave out `level`, and set `per_host` to 1")
    if by != "topic" and per_host is not None:
        raise UsageError("`per_host` applies only when `by` is topic; leave it out")
    nodes = graph.level(level)
    kind: type[TopPage | TopGroup] = TopPage if level == "page" else TopGroup
    flags: list[Flag] = ["fetched"] if fetched else []
    ranges = [range(nodes.num_nodes)]
    if within and within.strip().lower() == "seeds":
        flags.append("seed")
    elif within:
        ranges = matching(graph, within, level)
    if by == "topic":
        return _by_topic(graph, ranges, flags, PER_HOST if per_host is None else per_host)
    ranking = Ranking(nodes, by, ranges, flags)

    def read(offset: int, limit: int) -> list[TopPage | TopGroup]:
        leaders = map(nodes.node, ranking.ids(offset, limit).tolist())
        return [kind(*(getattr(node, name) for name in kind.__struct_fields__)) for node in leaders]

    return Rows(ranking.total, read, (kind,))


def _by_topic(
    graph: Graph, ranges: Sequence[range], flags: list[Flag], per_host: int
) -> Rows[TopPage | TopicPage | TopGroup]:
    ids, scores = topic_leaders(graph, ranges, flags, per_host)

    def row(place: int) -> TopicPage:
        node = graph.node(ids.item(place))
        return TopicPage(node.id, node.url, node.title, node.topic, scores.item(place), node.pagerank)

    return Rows.each(range(len(ids)), row, TopicPage)
