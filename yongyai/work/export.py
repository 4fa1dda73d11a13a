"""An export, with its closing summary."""

from pathlib import Path

import graphbuild.export
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.level import LevelName
from yongyai.work.console import Console, count

_EASY_TO_DRAW = 20_000  # nodes


def export(
    graph: Graph, console: Console, format: str, output: Path, level: LevelName, top: int | None
) -> int:
    with console.status_line() as show:
        show("Exporting")
        nodes = graphbuild.export.export(graph, format, output, level, top)
    console.report(f"Exported {count(nodes, level)} of graph {graph.name} to {output}.")
    if format == "graphml":
        console.report("Next: open it in Gephi, run a layout, and size the nodes by `pagerank`.")
        if nodes > _EASY_TO_DRAW:
            console.report("That is a lot to draw; --top 2000 or --level domain gives a smaller graph.")
    return nodes
