"""The shape of the whole graph: how links are spread over the nodes, and how it hangs together."""

from typing import Annotated

from msgspec import Meta, Struct

from api.asking.lookup import AtLevel, Within
from api.asking.query import Rows
from graphbuild.analysis.degrees import degree_counts
from graphbuild.analysis.patterns import ids_within
from graphbuild.analysis.structure import structure_of
from graphbuild.snapshot.graph import Graph

All = Annotated[bool, Meta(description="Also cover what was linked to but not fetched.")]


class Degree(Struct):
    degree: int
    in_count: int  # nodes with this in-degree
    out_count: int


def degrees(graph: Graph, level: AtLevel = "page", all: All = False) -> Rows[Degree]:
    """How many nodes have each in-degree and each out-degree, lowest degree first."""
    return Rows.of([Degree(*counts) for counts in degree_counts(graph.level(level), all)])


class Structure(Struct):
    nodes: int
    edges: int
    strong_components: int
    largest_strong: int
    weak_components: int
    largest_weak: int
    core: int
    in_component: int
    out_component: int
    tendrils: int
    tubes: int
    disconnected: int


def structure(
    graph: Graph, level: AtLevel = "page", all: All = False, within: Within = None
) -> Rows[Structure]:
    """The strong and weak components, and the parts of the bow-tie."""
    sizes = structure_of(graph.level(level), all, ids_within(graph, within, level) if within else None)
    return Rows.of([Structure(in_component=sizes.pop("in"), out_component=sizes.pop("out"), **sizes)])
