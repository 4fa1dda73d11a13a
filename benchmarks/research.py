"""Components and communities of the national web, beside igraph's.

Our times are of the whole command, with no kept results. igraph's leave out loading the graph.
"""

import argparse
import random
from functools import partial

import igraph
import numpy as np

from benchmarks.build_large import NODES, national_web
from benchmarks.questions import run, timed
from benchmarks.table import print_table
from graphbuild import Graph
from graphbuild.snapshot.level import Level


def to_igraph(nodes: Level, directed: bool) -> igraph.Graph:
    """By blocks, since igraph makes a Python object of each edge that it is given."""
    peer = igraph.Graph(nodes.num_nodes, directed=directed)
    edges = np.column_stack(nodes.to_scipy().tocoo().coords)
    for block in np.array_split(edges, 16):
        peer.add_edges(block)
    return peer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=NODES, help="as given to `build_large`")
    nodes = parser.parse_args().nodes
    whole, tenth = Graph.open(national_web(nodes)), Graph.open(national_web(nodes // 10))
    random.seed(0)
    weights = np.log1p(whole.hosts.out_links.values).tolist()
    rows = {
        "communities; igraph's are undirected": {
            "yongyai": run(whole, "communities"),
            "igraph": timed(partial(to_igraph(whole.hosts, directed=False).community_multilevel, weights)),
        },
        "structure of a tenth; igraph finds only strong components": {
            "yongyai": run(tenth, "structure", "--all"),
            "igraph": timed(partial(to_igraph(tenth, directed=True).connected_components, "strong")),
        },
    }
    print_table(f"{whole.num_nodes:,} nodes and {whole.num_edges:,} edges", rows)


if __name__ == "__main__":
    main()
