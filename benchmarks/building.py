"""What the build benchmarks share."""

import shutil
import sys
from pathlib import Path

from benchmarks.measure import Usage, measure
from graphbuild import Graph

# The command's two halves, so that each can be timed alone.
_GRAPH_ONLY = """
import sys, yongyai.cli, yongyai.work.build as work
work.index = lambda *_: None
sys.exit(yongyai.cli.main())
"""
_INDEX_ONLY = """
import sys, pathlib, graphbuild.settings, yongyai.work.build as work, yongyai.work.console as console
work.index(pathlib.Path(sys.argv[1]), graphbuild.settings.BuildSettings(), console.TERMINAL)
"""


def index(workspace: Path) -> Usage:
    return measure([sys.executable, "-c", _INDEX_ONLY, workspace])


def build(workspace: Path, *options: object) -> tuple[Usage, Graph]:
    """Run the command up to the published graph, after removing the snapshots of earlier runs."""
    shutil.rmtree(workspace / "graphs", ignore_errors=True)
    usage = measure([sys.executable, "-c", _GRAPH_ONLY, "build", "-d", workspace, *options])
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
