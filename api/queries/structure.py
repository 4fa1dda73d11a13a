"""The question of how the graph hangs together."""

from msgspec import Struct

from api.asking.lookup import AtLevel
from api.asking.query import Rows
from api.queries.degrees import All
from graphbuild.analysis.structure import structure_of
from graphbuild.snapshot.graph import Graph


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


def structure(graph: Graph, level: AtLevel = "page", all: All = False) -> Rows[Structure]:
    """The strong and weak components, and the parts of the bow-tie."""
    sizes = structure_of(graph.level(level), all)
    return Rows.of([Structure(in_component=sizes.pop("in"), out_component=sizes.pop("out"), **sizes)])
