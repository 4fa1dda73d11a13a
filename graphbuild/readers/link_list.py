"""Link lists: rows of source URL, target URL and perhaps anchor, in CSV or TSV, plain or gzipped."""

from collections.abc import Iterator
from functools import cache
from itertools import chain, dropwhile, islice
from pathlib import Path

from crawler.common import urls
from crawler.common.errors import FormatError
from crawler.parse.page import MAX_TEXT_LENGTH
from crawler.seeds import tables
from crawler.seeds.mentions import is_address
from crawler.storage import members
from crawler.storage.webbase import Damage
from graphbuild.readers.items import Links, Skipped
from graphbuild.readers.layout import Layout, find_layout
from graphbuild.readers.lines import read_lines

BATCH_CHARACTERS = 1 << 20

_UNKNOWN = "not a WebBase file, a WARC file or a link list"
_PACKED = "a workbook or a ZIP archive; save the sheet as CSV, or unzip the archive"


def read(path: Path, end: int) -> Iterator[Links | Damage | Skipped]:
    damage: list[Damage] = []

    def blocks() -> Iterator[bytes]:
        for piece in members.read(file, 0, end):
            if piece.fault:
                damage[:] = [Damage(path, piece.offset, piece.fault)]  # Either pass may meet it.
                yield from tables.in_blocks(piece.text[: piece.text.rfind(b"\n") + 1])
                return
            yield from tables.in_blocks(piece.text)

    with path.open("rb") as file:
        if file.read(4) in tables.WORKBOOK_SIGNATURES:
            yield Skipped("unread_files", note=_PACKED)
            return
        encoding = tables.encoding_of(blocks())
        lines = read_lines(blocks(), encoding)
        try:
            sample = list(islice(lines, tables.SAMPLE_LINES))
        except FormatError as error:
            yield Skipped("unread_files", note=f"{_UNKNOWN}: {error}")
            return
        if layout := find_layout(sample):
            yield from _links(chain(sample, lines), layout)
        else:
            yield Skipped("unread_files", note=f"{_UNKNOWN} with a source URL and a target URL in each row")
    yield from damage


def _links(lines: Iterator[str], layout: Layout) -> Iterator[Links | Skipped]:
    separator, first_line, width, usual_width, source_at, target_at, anchor_at = layout
    address = cache(_address)
    by_source: dict[str, dict[str, str]] = {}
    line = count = size = bad = first_bad = cut = 0
    try:
        for line, cells in dropwhile(lambda row: row[0] < first_line, tables.split(lines, separator)):
            is_cut = len(cells) > usual_width and tables.may_cut_a_url(cells, usual_width, separator)
            if len(cells) != width:
                cells = _fitted(cells, layout)
            source, target = address(cells[source_at]), address(cells[target_at])
            if not (source and target) or len(cells) > width or is_cut:
                if any(map(str.strip, cells)):
                    bad, first_bad = bad + 1, first_bad or line
                size += sum(map(len, cells))
            else:
                anchor = "" if anchor_at is None else " ".join(cells[anchor_at].split())
                if len(anchor) > MAX_TEXT_LENGTH:
                    anchor, cut = anchor[:MAX_TEXT_LENGTH], cut + 1
                targets = by_source.setdefault(source, {})
                if not targets.get(target):
                    targets[target] = anchor
                count += 1
                size += len(cells[source_at]) + len(cells[target_at]) + len(anchor)
            if size >= BATCH_CHARACTERS:
                yield Links(count, by_source)
                by_source, count, size = {}, 0, 0
                address.cache_clear()
    except FormatError as error:
        yield Skipped("unread_files", note=f"not read after line {line:,}: {error}")
    yield Links(count, by_source)
    yield Skipped("cut_texts", cut)
    if bad:
        note = f"line {first_bad:,} is not a source URL and a target URL in their columns"
        note += f", nor are {bad - 1:,} more" if bad > 1 else ""
        yield Skipped("bad_rows", bad, f"{note}; write URLs in full, and quote any that holds {separator!r}")


def _fitted(cells: list[str], layout: Layout) -> list[str]:
    """Pad a short row, and give a last anchor its unquoted separators back. Other long rows stay long."""
    while len(cells) > layout.width and not cells[-1].strip():
        cells.pop()
    if len(cells) > layout.width and layout.anchor == layout.width - 1:
        return [*cells[: layout.anchor], layout.separator.join(cells[layout.anchor :])]
    return cells + [""] * (layout.width - len(cells))


def _address(cell: str) -> str | None:
    if cell.startswith(("http://", "https://")):
        return urls.address(cell)
    return urls.pasted(cell) if is_address(cell) else None
