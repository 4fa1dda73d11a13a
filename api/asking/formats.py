"""An answer as JSON, CSV or a table. Each is made a block of rows at a time, so memory stays flat."""

import base64
import codecs
import csv
import io
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from api.asking.columns import Getter, with_readable_urls
from api.asking.query import Answer
from crawler.common.text import printable, spreadsheet_text
from crawler.common.urls import readable_node
from graphbuild.snapshot.aliases import Alias

# A longer cell is never cut: it pushes the rest of its own line to the right.
MAX_COLUMN_WIDTH = 72

_URL_COLUMNS = ("url", "source", "target", "redirect", "path", "same_as")
_encode = msgspec.json.Encoder().encode


class Cause(msgspec.Struct):
    code: str
    message: str


class ErrorBody(msgspec.Struct):
    error: Cause


def error_json(code: str, message: str) -> bytes:
    return _encode(ErrorBody(Cause(code, printable(message))))


def to_json(answer: Answer) -> Iterator[bytes]:
    note = {"note": answer.rows.note} if answer.rows.note else {}
    envelope = _encode(
        {"graph": answer.graph, "total": answer.rows.total, "next": answer.next, **note, "rows": []}
    )
    yield envelope[:-2]
    for number, block in enumerate(answer.blocks()):
        yield (b"," if number else b"") + _encode(block)[1:-1]
    yield envelope[-2:]


def _values(block: Sequence[msgspec.Struct], columns: Mapping[str, Getter]) -> list[list[object]]:
    return [[get(row) for get in columns.values()] for row in block]


def to_csv(answer: Answer, columns: Mapping[str, Getter]) -> Iterator[bytes]:
    columns = with_readable_urls(columns)
    # Without the byte order mark, Excel reads the file in the machine's legacy encoding.
    yield codecs.BOM_UTF8 + _csv_lines([list(columns)])
    for block in answer.blocks():
        yield _csv_lines(_values(block, columns))


def _csv_lines(rows: Sequence[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_csv_cell, values) for values in rows)
    return text.getvalue().encode()


def _csv_cell(value: object) -> object:
    if isinstance(value, bytes):
        value = base64.b64encode(value).decode()  # As in JSON.
    elif isinstance(value, list):
        value = " ".join(f"{item.url} ({item.reason})" if isinstance(item, Alias) else item for item in value)
    if isinstance(value, str):
        return spreadsheet_text(value)
    return str(value).lower() if isinstance(value, bool) else value


def to_table(answer: Answer, getters: Mapping[str, Getter]) -> Iterator[bytes]:
    """Aligned columns, sized by the first block. An answer that is a single row reads downwards."""
    from rich.cells import cell_len

    layout: list[tuple[int, bool]] = []
    columns = list(map(printable, getters))

    def line(cells: Sequence[str]) -> str:
        padded = []
        for cell, (width, is_number) in zip(cells, layout, strict=True):
            space = " " * (width - (len(cell) if cell.isascii() else cell_len(cell)))
            padded.append(space + cell if is_number else cell + space)
        return "  ".join(padded).rstrip() + "\n"

    for block in answer.blocks():
        rows = _values(block, getters)
        if answer.rows.total == 1:
            layout = [(max(map(cell_len, columns)), False), (0, False)]
            yield "".join(map(line, _downwards(columns, rows[0]))).encode()
            return
        table: list[Sequence[str]] = [list(map(_table_cell, columns, row)) for row in rows]
        if not layout:
            table.insert(0, columns)
            widths = [min(max(map(cell_len, cells)), MAX_COLUMN_WIDTH) for cells in zip(*table, strict=True)]
            numeric = [
                any(type(value) in (int, float) for value in values) for values in zip(*rows, strict=True)
            ]
            layout = list(zip(widths, numeric, strict=True))
        yield "".join(map(line, table)).encode()


def _downwards(columns: Sequence[str], values: Sequence[object]) -> Iterator[tuple[str, str]]:
    """A line for each value that is not empty, and for each item of a list."""
    for column, value in zip(columns, values, strict=True):
        for number, item in enumerate(value if isinstance(value, list) else [value]):
            if cell := _table_cell(column, item):
                yield "" if number else column, cell


def _table_cell(column: str, value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:#.5g}"
        case Alias(url=url, reason=reason):
            return f"{printable(readable_node(url))} ({reason.replace('_', ' ')})"
        case list():  # A row has no room for its aliases, and `num_aliases` counts them.
            return ""
        case str() if column in _URL_COLUMNS:
            return printable(readable_node(value))
        case str():
            return printable(value)
        case _:
            return str(value)
