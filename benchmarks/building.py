"""What the build benchmarks share."""

import shutil
from pathlib import Path

from benchmarks.measure import YONGYAI, Usage, measure
from graphbuild import Graph


def build(workspace: Path, *options: object) -> tuple[Usage, Graph]:
    """Run the command, after removing the snapshots of earlier runs."""
    shutil.rmtree(workspace / "graphs", ignore_errors=True)
    usage = measure([YONGYAI, "build", "-d", workspace, *options])
    return usage, Graph.open(workspace)


def megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def columns(usage: Usage) -> dict[str, str]:
    return {
        "wall s": f"{usage.wall_s:.1f}",
        "CPU s": f"{usage.cpu_s:.1f}",
        "peak MB": f"{usage.peak_bytes / 1e6:,.0f}",
    }


def sizes(workspace: Path, graph: Graph) -> dict[str, str]:
    return {
        "pages": f"{graph.manifest.counts.fetched:,}",
        "nodes": f"{graph.num_nodes:,}",
        "edges": f"{graph.num_edges:,}",
        "repository MB": f"{megabytes(workspace / 'repository'):,.0f}",
        "cache MB": f"{megabytes(workspace / 'cache'):,.0f}",
        "snapshot MB": f"{megabytes(graph.folder):,.0f}",
    }
