"""A snapshot in the formats of other tools. docs/research.md describes each."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import reduce
from pathlib import Path

import numpy as np

from crawler.common.errors import UsageError
from graphbuild.analysis.patterns import ids_within
from graphbuild.export import binary, text
from graphbuild.export.archive import ARCHIVES, export_archive
from graphbuild.export.destination import check_own_file, draft_file, draft_folder
from graphbuild.export.matrix import is_a_matrix, matrix
from graphbuild.export.pages import texts_of
from graphbuild.export.tables import Tables
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.level import LevelName
from graphbuild.text.store import Outcome

Writer = Callable[[Tables, Path], None]

_FOLDERS: dict[str, Writer] = {"tsv": text.tsv, "parquet": binary.parquet, "haveliwala": binary.haveliwala}
_FILES: dict[str, Writer] = {"jsonl": text.jsonl, "mtx": text.mtx, "graphml": text.graphml}
_WRITERS = _FOLDERS | _FILES | {"matrix": matrix}
_WITH_TEXT = "jsonl", "parquet"
_UNREAD = {
    Outcome.LOST: "they are no longer where the build found them",
    Outcome.UNPARSABLE: "they defeat the parser",
}
FORMATS = (*_WRITERS, *ARCHIVES)


def export(
    graph: Graph,
    format: str,
    path: str | Path,
    level: LevelName = "page",
    top: int | None = None,
    within: Sequence[str] = (),
    *,
    with_text: bool = True,
    say: Callable[[str], None] = lambda remark: None,
) -> int:
    """Write a level, or the graph among its `top` best-ranked nodes `within` some parts. Count the nodes.

    An archive holds captures instead, all or those `within` some patterns, and their number is returned.
    """
    check_options(format, level, top, within)
    if format in ARCHIVES:
        return export_archive(graph, format, Path(path), within).captures
    parts = [ids_within(graph, text, level) for text in ([within] if isinstance(within, str) else within)]
    tables = Tables(graph.level(level), top, reduce(np.union1d, parts) if parts else None)
    if format == "matrix":
        check_own_file(Path(path), is_a_matrix)  # A CSV file may well be the user's own table.
    extension = "csv" if format == "matrix" else format
    with ExitStack() as stack:
        draft = stack.enter_context(
            draft_folder(Path(path)) if format in _FOLDERS else draft_file(Path(path), extension)
        )
        if with_text and format in _WITH_TEXT and level == "page":
            tables.texts = stack.enter_context(texts_of(graph, tables.kept, Path(path).resolve()))
            for outcome, cause in _UNREAD.items():
                if pages := int((tables.texts.entries["outcome"] == outcome).sum()):
                    say(f"There is no text for {pages:,} of the pages: {cause}.")
        _WRITERS[format](tables, draft)
    return tables.num_nodes


def check_options(format: str, level: LevelName, top: int | None, within: Sequence[str]) -> None:
    if format not in FORMATS:
        raise UsageError(f"there is no format {format!r}; choose from {', '.join(FORMATS)}")
    if format in ARCHIVES and (level != "page" or top is not None):
        raise UsageError(f"{format} holds captures, not nodes; leave out --level and --top, or use --within")
    if top is not None and top < 1:
        raise UsageError("--top must be at least 1; leave it out for all nodes")
    if format == "haveliwala" and (top is not None or within):
        raise UsageError(
            "haveliwala holds a whole graph; leave out --top and --within, or choose another format"
        )
    if format == "jsonl" and level != "page":
        raise UsageError("jsonl describes pages; leave out --level, or choose another format")
