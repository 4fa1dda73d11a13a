"""The question of how links are spread over the nodes."""

from typing import Annotated

from msgspec import Meta, Struct

from api.asking.lookup import AtLevel
from api.asking.query import Rows
from graphbuild.analysis.degrees import degree_counts
from graphbuild.snapshot.graph import Graph

All = Annotated[bool, Meta(description="Also cover what was linked to but not fetched.")]


class Degree(Struct):
    degree: int
    in_count: int  # nodes with this in-degree
    out_count: int


def degrees(graph: Graph, level: AtLevel = "page", all: All = False) -> Rows[Degree]:
    """How many nodes have each in-degree and each out-degree, lowest degree first."""
    return Rows.of([Degree(*counts) for counts in degree_counts(graph.level(level), all)])
