"""A file as people save it (CSV, TSV, plain text or a workbook), read as rows of cells with line numbers."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from crawler.common.errors import FormatError
from crawler.seeds.mentions import is_address

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp874")
SEPARATORS = "\t;,|"
SAMPLE_LINES = 200
SAMPLE_BLOCKS, BLOCK_BYTES = 48, 4096
MAX_LINES_IN_CELL = 100
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and ods; xls

# Reads as one URL, commas and all. A separator straight after the host or a slash would end a cell.
_LONE_URL = re.compile(r"(?!.*(?:/[,;|]|[,;|]https?:))https?://[^\s/,;|]+/\S*")
_PAGE_SUFFIXES = (".htm", ".html", ".php", ".asp", ".aspx", ".pdf")


class Row(NamedTuple):
    line: int
    cells: list[str]


class Table(NamedTuple):
    rows: list[Row]
    separator: str | None = None


def read_tables(data: bytes, name: str) -> list[Table]:
    """One table for a text file, and one for each visible sheet of a workbook.

    Empty rows are left out. Text with no separator has one cell a row.

    >>> read_tables(b"a;b\\n\\n1,5;2\\n", "x.csv")
    [Table(rows=[Row(line=1, cells=['a', 'b']), Row(line=3, cells=['1,5', '2'])], separator=';')]
    """
    if data.startswith(WORKBOOK_SIGNATURES):
        return [Table(filled(enumerate(sheet, 1))) for sheet in _sheets(data, name)]
    lines = re.split(r"\r\n?|\n", decode(data, name))
    separator = _separator(lines, name)
    rows = split(iter(lines), separator) if separator else enumerate(([line] for line in lines), 1)
    return [Table(filled(rows), separator)]


def encoding_of(blocks: Iterable[bytes]) -> str:
    """Which of ENCODINGS a file is in. Blocks of ASCII do not tell, and the first other may come late."""
    import chardet  # Here, because every worker of a build imports this module and few decode a list.

    sample = b"".join(islice((block for block in blocks if not block.isascii()), SAMPLE_BLOCKS))
    return chardet.detect(sample, include_encodings=ENCODINGS, no_match_encoding=None)["encoding"] or "utf-8"


def in_blocks(data: bytes) -> Iterator[bytes]:
    return (data[start : start + BLOCK_BYTES] for start in range(0, len(data), BLOCK_BYTES))


def to_text(data: bytes) -> str:
    return data.decode(encoding_of(in_blocks(data)), "replace")


def decode(data: bytes, name: str) -> str:
    if "\0" in (text := to_text(data)):
        raise FormatError(f"{name} is neither text nor a workbook; save it as CSV (UTF-8) or .xlsx")
    return text


def split(lines: Iterator[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    r"""Yield each row's first line number and cells. A stray quote is text, and swallows no other row.

    >>> list(split(iter(['a,"b', 'c"', 'd,"e', 'f,g']), ","))
    [(1, ['a', 'b\nc']), (3, ['d', '"e']), (4, ['f', 'g'])]
    """
    ahead: list[str] = []
    number = 1
    while (line := ahead.pop(0) if ahead else next(lines, None)) is not None:
        cells, more = None, 0
        if '"' in line and (cells := _unquote(line, separator)) is None:
            ahead += islice(lines, MAX_LINES_IN_CELL - len(ahead))
            cells, more = _join_lines(line, ahead, separator)
            del ahead[:more]
        yield number, cells or line.split(separator)
        number += 1 + more


def filled(rows: Iterable[tuple[int, list[str]]]) -> list[Row]:
    return [Row(line, cells) for line, cells in rows if any(map(str.strip, cells))]


def may_cut_a_url(cells: list[str], width: int, separator: str) -> bool:
    """Whether a row may be wider than its table because a URL in it holds the separator, unquoted.

    >>> may_cut_a_url(["http://a.test/map?at=13.7", "100.5", "Map"], 2, ",")
    True
    >>> may_cut_a_url(["http://a.test/map", "Roads", " rivers"], 2, ",")
    False
    """
    # A separator with a space after it belongs to a sentence.
    last_gap = max((at for at, cell in enumerate(cells) if cell.startswith(" ")), default=0)
    return any(map(str.strip, cells[width:])) and any(
        cells[at + 1]
        and not cells[at].endswith(_PAGE_SUFFIXES)
        and _LONE_URL.fullmatch(separator.join(cells[at : at + 2]).strip())
        for at in range(max(last_gap - 1, 0), len(cells) - 1)
    )


def _separator(lines: list[str], name: str) -> str | None:
    """The separator that splits the largest share of the rows, if it splits at least half of them."""
    sample = list(islice(filter(str.strip, lines), SAMPLE_LINES))

    def share_split(separator: str) -> float:
        rows = list(split(iter(sample), separator))
        starts = [sample[line - 1].strip() for line, cells in rows if len(cells) > 1]
        only_urls = all(map(_LONE_URL.fullmatch, starts)) and not name.lower().endswith(".csv")
        return len(starts) / len(rows) if starts and not only_urls else 0

    best = max(SEPARATORS, key=share_split)
    return best if share_split(best) >= 0.5 else None


def _join_lines(line: str, ahead: list[str], separator: str) -> tuple[list[str] | None, int]:
    def shape(line: str) -> tuple[list[int], int]:
        """Where its addresses stand. One alone says little, so then the number of cells counts too."""
        cells = line.split(separator)
        columns = [at for at, cell in enumerate(cells) if '"' not in cell and is_address(cell)]
        return columns, len(cells) if len(columns) < 2 else 0

    own = shape(line)
    for count, following in enumerate(ahead, 1):
        # A row of its own. A note may well name one address, so with one only the closing line counts.
        if len(own[0]) >= (1 if '"' in following else 2) and shape(following) == own:
            break
        line = f"{line}\n{following}"
        if '"' in following and (cells := _unquote(line, separator)):
            return cells, count
    return None, 0


def _unquote(line: str, separator: str) -> list[str] | None:
    try:
        return next(csv.reader((line.rstrip(" "),), delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return None


def _sheets(data: bytes, name: str) -> list[list[list[str]]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [
            workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(skip_empty_area=False)
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        ]
    except CalamineError as error:
        raise FormatError(f"{name} cannot be read as a workbook ({error}); save it as .xlsx or CSV") from None
    return [[list(map(_as_shown, cells)) for cells in sheet] for sheet in sheets]


def _as_shown(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
