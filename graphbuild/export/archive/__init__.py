"""The captures behind a snapshot, as a WARC or a WACZ file. docs/research.md describes both."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from crawler.common.errors import UsageError
from crawler.common.files import sync
from graphbuild.export.archive import cdxj, records, wacz
from graphbuild.export.archive.part import Part
from graphbuild.export.archive.selection import Selection
from graphbuild.export.archive.writer import WarcWriter
from graphbuild.export.archive.written import written_in
from graphbuild.export.destination import check_own_file, scratch_beside
from graphbuild.snapshot.graph import Graph

ARCHIVES = {"warc": (".warc.gz", ".warc"), "wacz": (".wacz",)}  # With the endings of their names.


class Exported(NamedTuple):
    captures: int  # Responses and revisits.
    revisits: int
    truncated: int  # Those that the index leaves out for it.
    index_file: Path | None  # A WACZ has it inside.
    left_out: dict[str, int]
    remarks: list[str]  # On inputs that are damaged, or hold no pages.
    is_behind: bool  # The repository holds more than the snapshot was built from.


def export_archive(
    graph: Graph,
    format: str,
    output: Path,
    within: Sequence[str] = (),
    progress: Callable[[float], None] = lambda share: None,
) -> Exported:
    if not output.name.endswith(ARCHIVES[format]):
        raise UsageError(f"give -o a name that ends in {' or '.join(ARCHIVES[format])}")
    path = output.parent.resolve() / output.name
    index = path.with_name(f"{path.name}.cdxj")
    selection = Selection(graph, Part(graph, within))

    def check_destination() -> None:
        if selection.reads(path.resolve()):
            raise UsageError(f"{path} is among the inputs of this workspace; give -o another place")
        check_own_file(path, wacz.is_export if format == "wacz" else records.is_export)
        if format == "warc":
            check_own_file(index, lambda file: cdxj.is_index_of(file, path.name))

    with scratch_beside(path) as scratch, written_in(scratch) as written:
        check_destination()
        draft, index_draft = scratch / "archive", scratch / "index"
        name = wacz.WARC_NAME if format == "wacz" else path.name
        writer = WarcWriter(name, graph, within, written)
        warc = writer.records(selection.items(progress))
        if format == "wacz":
            wacz.write(draft, warc, written, graph)
        else:
            _write(draft, warc)
            _write(index_draft, written.index_lines())
        sync(draft)
        check_destination()  # Something may have been saved there meanwhile.
        if format == "warc":
            sync(index_draft)
            index.unlink(
                missing_ok=True
            )  # A kill may leave a WARC without its index, but never with another's.
        draft.replace(path)
        if format == "warc":
            index_draft.replace(index)
    return Exported(
        writer.responses + writer.revisits,
        writer.revisits,
        writer.truncated,
        output.with_name(index.name) if format == "warc" else None,
        dict(selection.left_out),
        selection.remarks,
        selection.is_behind,
    )


def _write(path: Path, pieces: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(pieces)
