"""`yongyai export`."""

from pathlib import Path
from typing import Any

from graphbuild.export import export
from graphbuild.snapshot.graph import Graph
from yongyai.cli.terminal import StatusLine, count

_EASY_TO_DRAW = 20_000  # nodes


def export_command(workspace: Path, given: dict[str, Any]) -> None:
    graph = Graph.open(workspace, given["graph"])
    with StatusLine() as status:
        status.show("Exporting")
        nodes = export(graph, given["format"], given["output"], given["level"], given["top"])
    print(f"Exported {count(nodes, given['level'])} of graph {graph.name} to {given['output']}.")
    if given["format"] == "graphml":
        print("Next: open it in Gephi, run a layout, and size the nodes by `pagerank`.")
        if nodes > _EASY_TO_DRAW:
            print("That is a lot to draw; --top 2000 or --level domain gives a smaller graph.")
