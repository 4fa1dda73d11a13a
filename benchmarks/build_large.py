"""Build and rank a generated web of national size, and one of a tenth of it, within the default memory."""

import argparse
import time
from functools import partial
from pathlib import Path

from benchmarks.building import build, columns, sizes
from benchmarks.repositories import kept, write_national_web
from benchmarks.table import print_table
from graphbuild import Graph

NODES = 18_800_000


def national_web(nodes: int = NODES) -> Path:
    return kept(f"web-{nodes}", partial(write_national_web, nodes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=NODES)
    nodes = parser.parse_args().nodes
    rows = {}
    for name, size in ("a tenth", nodes // 10), ("whole", nodes):
        workspace = national_web(size)
        usage, graph = build(workspace, "--from-scratch")
        started = time.perf_counter()
        Graph.open(workspace)
        rows[name] = {"open ms": f"{(time.perf_counter() - started) * 1000:.1f}"} | columns(usage)
        rows[name] |= {"µs an edge": f"{usage.wall_s / graph.num_edges * 1e6:.2f}"} | sizes(workspace, graph)
    print_table("A first build of a generated web.", rows)


if __name__ == "__main__":
    main()
