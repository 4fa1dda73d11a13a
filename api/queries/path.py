"""The way from one node to another."""

from itertools import pairwise
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import astuple

from api.asking.lookup import AtLevel, Url, find
from api.asking.query import Rows
from graphbuild.analysis.path import shortest_path
from graphbuild.snapshot.graph import Graph


class Step(Struct):
    """A page on a path, and the edge that leads to it, which the first page lacks."""

    step: int
    id: int
    url: str
    pagerank: float
    anchor: str | None = None
    nofollow: bool | None = None
    confirmed: str | None = None


class GroupStep(Struct):
    step: int
    id: int
    url: str
    pagerank: float
    links: int | None = None
    anchor: None = None
    nofollow: None = None


def path(
    graph: Graph,
    url: Url,
    to: Annotated[str, Meta(description="The URL at which the path ends.")],
    level: AtLevel = "page",
) -> Rows[Step | GroupStep]:
    """A shortest way along links from one page, host or domain to another. No rows if there is none."""
    nodes = graph.level(level)
    kind: type[Step | GroupStep] = Step if level == "page" else GroupStep
    ids = shortest_path(nodes, find(nodes, url), find(nodes, to))
    steps = [kind(0, id, nodes.url(id), nodes.scores.item(id)) for id in ids[:1]]
    steps += [kind(step, *astuple(nodes.link(*edge))) for step, edge in enumerate(pairwise(ids), 1)]
    return Rows.of(steps, kind)
