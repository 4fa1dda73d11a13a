"""An export, with its closing summary."""

from collections.abc import Sequence
from pathlib import Path

import graphbuild.export
from graphbuild.export.archive import ARCHIVES, export_archive
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.level import LevelName
from yongyai.work.console import Console, count, tally

_EASY_TO_DRAW = 20_000  # nodes
_NAMED = 10


def export(
    graph: Graph,
    console: Console,
    format: str,
    output: Path,
    level: LevelName | None,
    top: int | None,
    within: Sequence[str],
    text: bool,
) -> int:
    level = level or ("entity" if format == "matrix" else "page")
    graphbuild.export.check_options(format, level, top, within)
    if format in ARCHIVES:
        return _export_archive(graph, console, format, output, within)
    remarks: list[str] = []
    with console.status_line() as show:
        show("Exporting")
        nodes = graphbuild.export.export(
            graph, format, output, level, top, within, with_text=text, say=remarks.append
        )
    for remark in remarks:
        console.say(remark)
    console.report(f"Exported {count(nodes, level)} of graph {graph.name} to {output}.")
    if format == "graphml":
        console.report("Next: open it in Gephi, run a layout, and size the nodes by `pagerank`.")
        if nodes > _EASY_TO_DRAW:
            console.report("That is a lot to draw; --top 2000 or --level domain gives a smaller graph.")
    return nodes


def _export_archive(graph: Graph, console: Console, format: str, output: Path, within: Sequence[str]) -> int:
    with console.status_line() as show:
        done = export_archive(graph, format, output, within, lambda share: show(f"Exporting {share:.0%}"))
    for remark in done.remarks[:_NAMED]:
        console.say(f"{remark}.")
    console.report(
        f"Exported {count(done.captures, 'capture')} of graph {graph.name} to {output}, "
        f"{done.revisits:,} of them as revisits."
    )
    if done.index_file:
        console.report(f"Its index is {done.index_file}.")
    if done.truncated:
        console.report(f"Marked as truncated, and not in the index: {count(done.truncated, 'capture')}.")
    if left_out := tally(done.left_out):
        console.report(f"Left out: {left_out}.")
    if done.is_behind:
        console.report(
            f"The repository holds more than graph {graph.name} was built from. "
            "To include that, run `yongyai build` and export the new graph."
        )
    return done.captures
