"""Build and rank a generated web of national size, and one of a tenth of it, within the default memory."""

import argparse
from functools import partial
from pathlib import Path

from benchmarks.building import build, columns, sizes
from benchmarks.folders import DATA
from benchmarks.repositories import kept, write_national_web
from benchmarks.table import print_table

NODES = 18_800_000


def national_web(nodes: int = NODES) -> Path:
    return kept(f"web-{nodes}", partial(write_national_web, nodes))


def compressed_web(nodes: int = NODES) -> Path:
    """A workspace that shares the national web's repository and cache."""
    workspace = DATA / f"compressed-{nodes}"
    if not workspace.exists():
        workspace.mkdir()
        for name in "repository", "cache":
            (workspace / name).symlink_to(national_web(nodes) / name)
    return workspace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=NODES)
    nodes = parser.parse_args().nodes
    rows = {}
    for name, workspace, option in (
        ("a tenth", national_web(nodes // 10), "--from-scratch"),
        ("whole", national_web(nodes), "--from-scratch"),
        ("again from the cache, compressed", compressed_web(nodes), "--compress"),
    ):
        usage, graph = build(workspace, option)
        rows[name] = columns(usage)
        rows[name] |= {"µs an edge": f"{usage.wall_s / graph.num_edges * 1e6:.2f}"} | sizes(workspace, graph)
    print_table("Builds of a generated web.", rows)


if __name__ == "__main__":
    main()
