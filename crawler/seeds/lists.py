"""Seed lists as people keep them: text, Markdown, CSV, workbooks and JSON.

Each shape becomes records of named cells. Seeds come only from the columns that hold addresses,
so a site mentioned in a note is not crawled, and a record that gives no seed is reported.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mode
from typing import NamedTuple

import msgspec

from crawler.common import urls
from crawler.common.errors import FormatError, NotFoundError, UsageError
from crawler.seeds.labels import NAME_HEADING, name_column
from crawler.seeds.mentions import addresses_in, as_seed, is_address
from crawler.seeds.tables import Row, Table, decode, may_cut_a_url, read_tables

MAX_BYTES = 256 * 2**20

_ADDRESS_HEADING = re.compile(
    r"url|link|web|site|domain|host|home ?page|seed|prefix|เว็บ|เวบ|เว็ป|ลิง[กค]|โดเมน", re.I
)
_COMMENT = re.compile(r"(?:^|\s)#(?!\d|N/A|[A-Z/0]+[!?]).*")  # but not #1, nor a spreadsheet's #REF!
_MARKDOWN_ITEM = re.compile(r"\s*(?:[-*+]\s|\d+[.)]\s|[|\[]|<?https?://|\S+\s*$)")
_JSON_START = re.compile(r'\s*(?:\{|\[\s*[\[\]{"])')
_HTML_START = re.compile(
    r"\s*<(?:!doctype|!--|\?xml[^>]*>\s*<(?:!doctype|html)|(?:html|head|body|meta|title|h\d|[uod]l|li|table|div|p|a)[\s>])",
    re.I,
)
_JSON_STRING = re.compile(r'"(?>(?:[^"\\]++|\\.)*)"')
_PLACE = re.compile(r"^(\d+) ")  # Of a table's column, before its heading.
_NOT_SPACE = re.compile(r"\S")
_WHOLE_LINE = "\n"  # In place of a column's name, for a line that is read whatever the columns are.


class Rejected(NamedTuple):
    """A line that holds no usable address."""

    source: str
    line: int
    text: str


class Listed(msgspec.Struct):
    """An address, with what its row says of it."""

    url: str
    name: str = ""
    tags: dict[str, str] = {}
    line: int = 0

    @property
    def start(self) -> str:
        """Where a crawl begins. A final star only marks the URL as an entity's prefix."""
        return self.url[:-1] if self.url.endswith("*") else self.url


class Seeds(NamedTuple):
    rows: list[Listed]
    rejected: list[Rejected]
    unfinished: Sequence[Listed] = ()  # One file's rejected rows, with what was typed for a URL.

    @property
    def urls(self) -> list[str]:
        """In order, and without repeats."""
        return list(dict.fromkeys(row.start for row in self.rows))


class _NamedCells(NamedTuple):
    line: int
    cells: dict[str, str]  # by column name
    fault: str = ""  # Why no address in it can be trusted.


def read_seeds(sources: Sequence[str]) -> Seeds:
    """Read files, URLs and `-` (standard input)."""
    found: list[Listed] = []
    rejected: list[Rejected] = []
    for source in sources:
        seeds = _read_source(source)
        found += seeds.rows
        rejected += seeds.rejected
    return Seeds(found, rejected)


def _read_source(source: str) -> Seeds:
    if source == "-":
        return read_list(sys.stdin.buffer.read(MAX_BYTES + 1), "standard input")
    if "://" not in source and Path(source).exists():
        if Path(source).is_dir():
            raise UsageError(
                f"{source} is a folder; name the seed files in it, as in {Path(source, '*.txt')}"
            )
        with Path(source).open("rb") as file:
            return read_list(file.read(MAX_BYTES + 1), source)
    if is_address(source) and (address := as_seed(source)):
        return Seeds([Listed(address)], [])
    if "://" in source:
        raise UsageError(f"{source} is not a valid http or https URL; check its spelling")
    raise NotFoundError(
        f"there is no seed file {source}; check the path, or give a URL that starts with http://"
    )


def read_list(data: bytes, name: str, *, may_be_empty: bool = False) -> Seeds:
    if len(data) > MAX_BYTES:
        raise FormatError(f"{name} is over {MAX_BYTES >> 20} MB, the limit for a seed list; split it")
    is_html = _is_html(data, name)
    seeds = _read_html(decode(data, name), name) if is_html else Seeds([], [])
    unfinished = []
    for records in [] if is_html else _tables(data, name):
        columns = _address_columns(records) | {_WHOLE_LINE}
        headings = _other_headings(records, columns)
        naming = name_column(list(headings.values()))
        for line, cells, fault in records:
            texts = [text for column, text in cells.items() if column in columns and not fault]
            # Beside a full URL, a bare domain only names the same site again.
            found = addresses_in("\n".join(texts))
            tags = {heading: " ".join(cells.get(column, "").split()) for column, heading in headings.items()}
            label = tags.pop(naming) if naming else ""
            seeds.rows.extend(Listed(url, label, tags, line) for url in found)
            if not found:
                seeds.rejected.append(Rejected(name, line, fault + ", ".join(cells.values())))
                typed = (text for column, text in cells.items() if column not in headings)
                unfinished.append(Listed(", ".join(typed), label, tags, line))
    if not seeds.rows and (seeds.rejected or not may_be_empty):
        first = seeds.rejected[0] if seeds.rejected else None
        cause = f"holds no web address (line {first.line} is {first.text[:100]!r})" if first else "is empty"
        raise FormatError(f"{name} {cause}; list one URL a line, such as https://www.example.ac.th/")
    return seeds._replace(unfinished=unfinished)


def _is_html(data: bytes, name: str) -> bool:
    start = data[:1024].decode("ascii", "ignore").replace("\0", "")
    return not name.lower().endswith((".md", ".markdown")) and _HTML_START.match(start) is not None


def _read_html(text: str, name: str) -> Seeds:
    """A saved page or a browser's bookmarks. Only the links count, and a relative one leads nowhere."""
    from selectolax.lexbor import LexborHTMLParser

    seeds = Seeds([], [])
    for number, link in enumerate(LexborHTMLParser(text).css("a[href], area[href]"), 1):
        href = (link.attributes["href"] or "").strip()
        if address := urls.address(f"http:{href}" if href.startswith("//") else href):
            seeds.rows.append(Listed(address))
        elif not href.startswith("#"):
            seeds.rejected.append(Rejected(name, number, f"link {number}, to {href}"))
    if not seeds.rows:
        raise FormatError(f"{name} is a web page with no link to a full URL; list one URL a line")
    return seeds


def _tables(data: bytes, name: str) -> list[list[_NamedCells]]:
    if name.lower().endswith((".md", ".markdown")):
        return [list(_markdown_records(decode(data, name)))]
    start = data[:1024].decode("ascii", "ignore").replace("\0", "")  # the same in any encoding
    if name.lower().endswith(".json") or _JSON_START.match(start):
        return [_json_records(decode(data, name), name)]
    return [list(_table_records(table)) for table in read_tables(data, name) if table.rows]


def _address_columns(records: list[_NamedCells]) -> set[str]:
    """The columns headed as addresses, or else those that hold the most."""
    cells = [cell for record in records for cell in record.cells.items() if cell[0] != _WHOLE_LINE]
    columns = {column for column, _ in cells}
    headed = set(filter(_ADDRESS_HEADING.search, columns))
    if any(addresses_in(text) for column, text in cells if column in headed):
        return headed
    counts = Counter(column for column, text in cells if is_address(text))
    most = max(counts.values(), default=0)
    return {column for column in columns if counts[column] * 2 > most or not most}


def _other_headings(records: list[_NamedCells], address_columns: set[str]) -> dict[str, str]:
    """The heading of each column that has one and gives no seed. A site's name may be headed like its URL."""
    seeding: set[str] = set()
    for _, cells, _ in records:
        seeding.update(each for each in (address_columns - seeding) & cells.keys() if is_address(cells[each]))
    columns = dict.fromkeys(column for record in records for column in record.cells)
    others = (each for each in columns if each not in seeding and each != _WHOLE_LINE)
    headings: dict[str, str] = {}
    for column in sorted(others, key=lambda column: int(place[1]) if (place := _PLACE.match(column)) else 0):
        if (heading := " ".join(_PLACE.sub("", column).split())) and heading != "prose":
            headings[column] = f"{heading} {len(headings) + 1}" if heading in headings.values() else heading
    return headings


def _table_records(table: Table) -> Iterator[_NamedCells]:
    rows = [Row(line, [cell.strip() for cell in cells]) for line, cells in table.rows]
    is_list = all(len(row.cells) == 1 for row in rows)
    header = _header(rows, is_list)
    headings = dict(enumerate(header.cells))
    width = len(header.cells) or mode(len(row.cells) for row in rows)
    for (line, cells), as_typed in zip(rows, table.rows, strict=True):
        if line <= header.line or cells == header.cells or _COMMENT.match(cells[0]):
            continue
        if len(cells) == 1 and not header.cells[1:]:
            text = _COMMENT.sub("", cells[0])
            if is_list or is_address(text):
                yield _NamedCells(line, {_WHOLE_LINE: text})
                continue
        is_cut = len(cells) > width and may_cut_a_url(as_typed.cells, width, table.separator or "\t")
        named = {f"{i} {headings.get(i, '')}": text for i, text in enumerate(cells) if text}
        yield _NamedCells(line, named, "a row of too many cells (quote its URL): " if is_cut else "")


def _header(rows: list[Row], is_list: bool) -> Row:
    """The last row that heads addresses or names, before the addresses begin. Titles lie above it."""
    header = Row(0, [])
    for row in rows:
        if any(map(is_address, row.cells)) or (is_list and addresses_in(row.cells[0])):
            break
        words = [cell for cell in row.cells if not re.search(r"\w\.\w|[:/]/", cell)]
        heads_names = len(row.cells) > 1 and any(map(NAME_HEADING.fullmatch, words))
        if any(map(_ADDRESS_HEADING.search, words)) or (heads_names and not header.cells):
            header = row
    return header


def _markdown_records(text: str) -> Iterator[_NamedCells]:
    """List items and table rows are seeds. Links in prose are not."""
    for number, line in enumerate(text.splitlines(), 1):
        if line.strip() and not line.startswith("#"):
            yield _NamedCells(number, {"url" if _MARKDOWN_ITEM.match(line) else "prose": line.strip()})


def _json_records(text: str, name: str) -> list[_NamedCells]:
    """Each object is a record, and so is each string of a top-level list. Reads JSON Lines too."""
    # Strings are visited in the order of the text, which gives each its line.
    lines = (n for n, line in enumerate(text.split("\n"), 1) for _ in _JSON_STRING.finditer(line))
    records: list[_NamedCells] = []

    def visit(value: object, cells: dict[str, str] | None, key: str) -> None:
        if isinstance(value, str):
            line = next(lines)
            if cells is None:
                records.append(_NamedCells(line, {"url": value}))
                return
            if not cells:
                records.append(_NamedCells(line, cells))
            cells[key] = f"{cells.get(key, '')}\n{value}".strip()
        elif isinstance(value, list):
            for item in value:
                visit(item, cells, key)
        elif isinstance(value, tuple):
            own_cells: dict[str, str] = {}
            for member, item in value:
                next(lines)
                is_top_list = value is document and isinstance(item, list)
                visit(item, None if is_top_list else own_cells, member)

    try:
        document = _parse_json(text)
        visit(document, None, "")
    except (ValueError, RecursionError) as error:
        raise FormatError(f"{name} is not valid JSON ({error}); correct it, or list one URL a line") from None
    return records


def _parse_json(text: str) -> object:
    """Objects become tuples of (key, value), so that a repeated key loses nothing."""
    decoder = json.JSONDecoder(object_pairs_hook=tuple)
    values, position = [], 0
    while start := _NOT_SPACE.search(text, position):
        value, position = decoder.raw_decode(text, start.start())
        values.append(value)
    return values[0] if len(values) == 1 else values
