"""Time the research queries and the exports on the national web, with igraph beside them.

Our times are of the whole command, with no kept results. igraph's leave out loading the graph.
"""

import argparse
import random
import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import igraph
import numpy as np

from benchmarks.build_large import NODES, national_web
from benchmarks.building import build, columns
from benchmarks.measure import measure
from graphbuild import Graph
from graphbuild.snapshot.level import Level

FORMATS = "tsv", "parquet", "jsonl", "mtx", "graphml", "haveliwala"
Row = dict[str, str]


def command(workspace: Path, *words: object) -> Row:
    shutil.rmtree(workspace / "cache" / "results", ignore_errors=True)
    return columns(measure([Path(sys.executable).with_name("yongyai"), *words, "-d", workspace]))


def export(workspace: Path, format: str) -> Row:
    with TemporaryDirectory(dir=workspace.parent) as folder:
        return command(workspace, "export", "--format", format, "--output", Path(folder) / format)


def to_igraph(nodes: Level, directed: bool) -> igraph.Graph:
    """By blocks, since igraph makes a Python object of each edge that it is given."""
    peer = igraph.Graph(nodes.num_nodes, directed=directed)
    edges = np.column_stack(nodes.to_scipy().tocoo().coords)
    for block in np.array_split(edges, 16):
        peer.add_edges(block)
    return peer


def timed(work: Callable[[], igraph.VertexClustering]) -> Row:
    started = time.perf_counter()
    parts = work()
    return {"wall s": f"{time.perf_counter() - started:.1f}", "parts": f"{len(parts):,}"}


def igraph_components(graph: Graph) -> Row:
    return timed(partial(to_igraph(graph, directed=True).connected_components, "strong"))


def igraph_louvain(graph: Graph) -> Row:
    """It has only the undirected modularity."""
    random.seed(0)
    weights = np.log1p(graph.hosts.out_links.values).tolist()
    return timed(partial(to_igraph(graph.hosts, directed=False).community_multilevel, weights))


def trials(workspace: Path, graph: Graph) -> dict[str, Callable[[], Row]]:
    ask = partial(partial, command, workspace)
    return {
        "structure": ask("structure"),
        "structure-all": ask("structure", "--all"),
        "spam": ask("spam", "--trusted", "*.go.th"),
        "communities": ask("communities"),
        "similar": ask("similar", graph.url(graph.ranking[0])),
        "diff": ask("diff", graph.name, graph.name),
        "broken": ask("broken"),
        "discover": ask("discover"),
        **{f"export-{format}": partial(export, workspace, format) for format in FORMATS},
        # Last, because they run in this process and may exhaust the memory.
        "igraph-louvain": partial(igraph_louvain, graph),
        "igraph-components": partial(igraph_components, graph),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=NODES)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="The rows to measure.")
    given = parser.parse_args()
    workspace = national_web(given.nodes)
    graph = Graph.open(workspace) if (workspace / "graphs" / "current").exists() else build(workspace)[1]
    known = trials(workspace, graph)
    if unknown := set(given.only or ()) - set(known):
        parser.error(f"there is no {min(unknown)}; choose from {', '.join(known)}")
    print(f"{graph.num_nodes:,} nodes and {graph.num_edges:,} edges")
    failed = []
    for name in given.only or known:
        try:
            outcome = "".join(f"{value:>10} {unit}" for unit, value in known[name]().items())
        except (SystemExit, MemoryError) as error:
            failed.append(name)
            outcome = f"failed: {error}"
        print(f"{name:<18}{outcome}", flush=True)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
