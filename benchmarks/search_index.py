"""Indexing 200,000 real pages, and indexing again after 1% more."""

import shutil
from pathlib import Path

from benchmarks import real_pages, repositories
from benchmarks.building import build, columns, index
from benchmarks.table import print_table
from graphbuild import Graph
from graphbuild.search.index import index_of
from graphbuild.text.store import TEXTS


def real_workspace() -> Path:
    return repositories.kept("real-pages", real_pages.write)


def main() -> None:
    workspace, rows = real_workspace(), {}
    shutil.rmtree(workspace / "cache/search", ignore_errors=True)
    for name, inputs in ("first", []), ("after 1% more", [workspace, workspace / "later"]):
        graph_usage, graph = build(workspace, *inputs)
        usage = index(workspace)
        pages = graph.manifest.counts.fetched
        rows[name] = {"pages": f"{pages:,}", "graph s": f"{graph_usage.wall_s:.1f}"} | columns(usage)
        rows[name] |= {"pages a CPU s": f"{pages / usage.cpu_s:,.0f}"} | sizes(graph)
    print_table("The text and the index of Debian's manuals, once the graph is built.", rows)


def sizes(graph: Graph) -> dict[str, str]:
    opened = index_of(graph)
    assert opened.texts
    text = sum(len((opened.texts.text(row) or "").encode()) for row in range(len(graph.captured)))
    stored = opened.state.files[TEXTS].size
    rest = sum(file.size for file in opened.state.files.values()) - stored
    return {
        "text MB": f"{text / 1e6:,.0f}",
        "index": f"{rest / text:.1%}",
        "stored text": f"{stored / text:.1%}",
    }


if __name__ == "__main__":
    main()
