"""A snapshot in the formats of other tools. docs/research.md describes each."""

from collections.abc import Callable, Sequence
from pathlib import Path

from crawler.common.errors import UsageError
from graphbuild.export import binary, text
from graphbuild.export.archive import ARCHIVES, export_archive
from graphbuild.export.destination import draft_file, draft_folder
from graphbuild.export.tables import Tables
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.level import LevelName

Writer = Callable[[Tables, Path], None]

_FOLDERS: dict[str, Writer] = {"tsv": text.tsv, "parquet": binary.parquet, "haveliwala": binary.haveliwala}
_FILES: dict[str, Writer] = {"jsonl": text.jsonl, "mtx": text.mtx, "graphml": text.graphml}
_WRITERS = _FOLDERS | _FILES
FORMATS = (*_WRITERS, *ARCHIVES)


def export(
    graph: Graph,
    format: str,
    path: str | Path,
    level: LevelName = "page",
    top: int | None = None,
    within: Sequence[str] = (),
) -> int:
    """Write a level, or its `top` best-ranked nodes and the edges among them. Return the number of nodes.

    An archive holds captures instead, all or those `within` some patterns, and their number is returned.
    """
    check_options(format, level, top, within)
    if format in ARCHIVES:
        return export_archive(graph, format, Path(path), within).captures
    tables = Tables(graph.level(level), top)
    with draft_folder(Path(path)) if format in _FOLDERS else draft_file(Path(path), format) as draft:
        _WRITERS[format](tables, draft)
    return tables.num_nodes


def check_options(format: str, level: LevelName, top: int | None, within: Sequence[str]) -> None:
    if format not in FORMATS:
        raise UsageError(f"there is no format {format!r}; choose from {', '.join(FORMATS)}")
    if format in ARCHIVES and (level != "page" or top is not None):
        raise UsageError(f"{format} holds captures, not nodes; leave out --level and --top, or use --within")
    if within and format not in ARCHIVES:
        raise UsageError(f"only {' and '.join(ARCHIVES)} can hold a part; leave out --within, or use --top")
    if top is not None and top < 1:
        raise UsageError("--top must be at least 1; leave it out for all nodes")
    if format == "haveliwala" and top is not None:
        raise UsageError("haveliwala holds a whole graph; leave out --top, or choose another format")
    if format == "jsonl" and level != "page":
        raise UsageError("jsonl describes pages; leave out --level, or choose another format")
