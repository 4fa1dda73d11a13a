"""League tables."""

from typing import Annotated

from msgspec import Meta, Struct

from api.lookup import AtLevel
from api.query import Rows
from graphbuild.analysis.patterns import matching
from graphbuild.analysis.top import Measure, Ranking
from graphbuild.graph import Graph, Node
from graphbuild.groups import GroupNode
from graphbuild.level import Flag


class TopPage(Struct):
    id: int
    url: str
    title: str
    pagerank: float
    in_degree: int
    out_degree: int
    linking_domains: int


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
    by: Annotated[Measure, Meta(description="What to order by.")] = "pagerank",
    level: AtLevel = "page",
    within: Annotated[str | None, Meta(description="`*.ac.th`, a host, `host/path/*`, or `seeds`.")] = None,
    fetched: Annotated[bool, Meta(description="Leave out what was linked to but not fetched.")] = True,
) -> Rows[TopPage | TopGroup]:
    """The leading pages, hosts or domains."""
    nodes = graph.level(level)
    kind: type[TopPage | TopGroup] = TopPage if level == "page" else TopGroup
    flags: list[Flag] = ["fetched"] if fetched else []
    ranges = [range(nodes.num_nodes)]
    if within and within.strip().lower() == "seeds":
        flags.append("seed")
    elif within:
        ranges = matching(graph, within, level)
    ranking = Ranking(nodes, by, ranges, flags)

    def row(node: Node | GroupNode) -> TopPage | TopGroup:
        return kind(*(getattr(node, name) for name in kind.__struct_fields__))

    def read(offset: int, limit: int) -> list[TopPage | TopGroup]:
        return [row(nodes.node(id)) for id in ranking.ids(offset, limit).tolist()]

    return Rows(ranking.total, read, (kind,))
