"""From a repository of captures to a snapshot of the web graph, and all that is computed on one."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from graphbuild.snapshot.graph import Graph

__all__ = ["Graph"]


def __getattr__(name: str) -> object:
    # On demand, so that reading the build's settings does not load numpy.
    if name == "Graph":
        from graphbuild.snapshot.graph import Graph

        return Graph
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
