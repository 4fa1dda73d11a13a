"""A file as people save it (CSV, TSV, plain text or a workbook), read as rows of cells with line numbers."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from w3lib.encoding import html_to_unicode

from crawler.errors import FormatError

SEPARATORS = "\t;,|"
SAMPLE_LINES = 200
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and ods; xls

# Reads as one URL, commas and all. A separator straight after the host or a slash would end a cell.
_LONE_URL = re.compile(r"(?!.*(?:/[,;|]|[,;|]https?:))https?://[^\s/,;|]+/\S*")


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_tables(data: bytes, name: str) -> list[list[Row]]:
    """One table for a text file, and one for each visible sheet of a workbook.

    Cells are stripped and empty rows left out. Text with no separator has one cell a row.

    >>> read_tables(b"a;b\\n\\n1,5;2\\n", "x.csv")
    [[Row(line=1, cells=['a', 'b']), Row(line=3, cells=['1,5', '2'])]]
    """
    if data.startswith(WORKBOOK_SIGNATURES):
        return _sheets(data, name)
    lines = io.StringIO(decode(data, name), newline=None).readlines()
    return [_tidy(_split(lines, _separator(lines, name)))]


def decode(data: bytes, name: str) -> str:
    # The address only tells the detector to expect Thai.
    _, text = html_to_unicode(None, data, url="http://example.th/")
    if "\0" in text:
        raise FormatError(f"{name} is neither text nor a workbook; save it as CSV (UTF-8) or .xlsx")
    return text


def _separator(lines: list[str], name: str) -> str | None:
    """The separator that splits most lines, if it splits at least half of them."""
    sample = list(islice(filter(None, map(str.strip, lines)), SAMPLE_LINES))

    def lines_split(separator: str) -> int:
        split = [line for line in sample if separator in re.sub(r'"[^"]*"', "", line)]
        only_urls = all(map(_LONE_URL.fullmatch, split)) and not name.lower().endswith(".csv")
        return 0 if only_urls else len(split)

    best = max(SEPARATORS, key=lines_split)
    return best if 2 * lines_split(best) >= len(sample) > 0 else None


def _split(lines: list[str], separator: str | None) -> list[Row]:
    if separator is None:
        return [Row(number, [line]) for number, line in enumerate(lines, 1)]
    try:
        return list(_quoted_rows(lines, separator))
    except csv.Error:
        # A stray quote would swallow the lines after it, so quotes are taken as text.
        return [Row(number, line.split(separator)) for number, line in enumerate(lines, 1)]


def _quoted_rows(lines: list[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    first_line = 1
    for cells in reader:
        yield Row(first_line, cells)
        first_line = reader.line_num + 1


def _sheets(data: bytes, name: str) -> list[list[Row]]:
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
    return [_tidy(Row(n, list(map(str, cells))) for n, cells in enumerate(sheet, 1)) for sheet in sheets]


def _tidy(rows: Iterable[Row]) -> list[Row]:
    stripped = (Row(line, [cell.strip() for cell in cells]) for line, cells in rows)
    return [row for row in stripped if any(row.cells)]
