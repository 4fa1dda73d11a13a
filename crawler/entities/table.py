"""`entities.csv`: reading it as its user has saved it, and adding a crawl's seeds to it."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from pathlib import Path

from msgspec.structs import replace

from crawler.common import urls
from crawler.common.errors import FormatError, NotFoundError
from crawler.common.files import replacing
from crawler.common.patterns import Pattern, any_covers
from crawler.common.text import spreadsheet_text
from crawler.entities.entity import VALUE_SEPARATOR, Entity, folded
from crawler.entities.prefixes import Prefix
from crawler.seeds.lists import Listed, Rejected, Seeds, read_list

FILE = "entities.csv"

_GUARD = re.compile(r"^'(?=\s*[-=+@])")  # See `spreadsheet_text`.


class ClashError(FormatError):
    rows: Sequence[Listed] = ()  # They have different names, and claim one prefix.


def read_entities(path: Path) -> tuple[list[Entity], list[Rejected]]:
    """Rows with one name are one entity. Two entities that claim one prefix are an error."""
    if not path.is_file():
        raise NotFoundError(f"there is no file {path}; name a table with the columns name and url")
    rows, rejected, _ = _read(path)
    claims: dict[Prefix, Listed] = {}
    for row in rows:
        first = claims.setdefault(prefix := Prefix.of(row.url), row)
        if _key(first) != _key(row):
            error = ClashError(f"{path}: {_conflict(first, row, prefix)}; give them one name, or longer URLs")
            error.rows = first, row
            raise error
    return _grouped(rows), rejected


def entities_of(seeds: Iterable[str]) -> list[Entity]:
    """For a workspace without the file."""
    return _grouped(_bare_rows(seeds))


def add_seeds(
    workspace: Path, seeds: Iterable[Listed], known_seeds: Sequence[str], forgotten: list[Pattern]
) -> list[str]:
    """Give each new seed a row, and return what a user should know of those that were not taken as given.

    A row that is there keeps what it says, but gains a name and tags if it has none, and any column that
    the new rows bring. A seed that is known and has no row has had it deleted, and stays out.
    """
    path, known = workspace / FILE, set(known_seeds)
    listed = [seed for seed in seeds if not any_covers(forgotten, seed.url)]
    table = _read(path) if path.exists() else Seeds(_bare_rows(known_seeds), [])
    before = deepcopy(table.rows) if path.exists() else None
    claims = {Prefix.of(row.url): row for row in table.rows}
    pairs = list(_with_their_rows(listed, claims, known))
    for seed, row in pairs:
        if _is_bare(row):
            row.name, row.tags = seed.name or row.name, seed.tags
    names = set(map(_key, listed))
    renamed = {_key(seed): row.name for seed, row in pairs if seed.name and _key(row) not in names}
    new, remarks = _rows_for(
        [
            replace(seed, name=renamed.get(_key(seed), seed.name))
            for seed in listed
            if seed.start not in known
        ],
        claims,
    )
    brought = {name for row in new for name in row.tags}
    for seed, row in pairs:
        lacking = brought - row.tags.keys()
        row.tags = row.tags | {name: value for name, value in seed.tags.items() if name in lacking}
    if differing := [seed for seed, row in pairs if not _agrees(seed, row)]:
        remarks.append(
            f"{len(differing):,} of the rows, from line {differing[0].line} ({differing[0].name[:80]}) on, "
            f"differ from {FILE}, which keeps its own names and tags; edit it, or delete it to take theirs"
        )
    if (rows := table.rows + new) and rows != before:
        _write(path, rows, table.unfinished)
    return remarks


def remove_rows(workspace: Path, pattern: Pattern) -> None:
    if (path := workspace / FILE).exists():
        table = _read(path)
        if len(kept := [row for row in table.rows if not pattern.covers(row.url)]) < len(table.rows):
            _write(path, kept, table.unfinished)


def rows_in(workspace: Path) -> list[Listed]:
    return _read(workspace / FILE).rows if (workspace / FILE).exists() else []


def read_cells(workspace: Path) -> list[list[str]]:
    """The table for an editor: its headings, and then its rows."""
    table = _read(workspace / FILE) if (workspace / FILE).exists() else Seeds([], [])
    return _lines(table.rows, table.unfinished)


def write_cells(workspace: Path, lines: list[list[str]]) -> None:
    """Replace the table, unless a build would refuse the new one."""
    with replacing(workspace / FILE) as draft:
        _write_lines(draft, lines)
        read_entities(draft)


def _read(path: Path) -> Seeds:
    """Each row has a name, and the URL of its prefix."""
    table = read_list(path.read_bytes(), str(path), may_be_empty=True)
    for row in (*table.rows, *table.unfinished):
        row.url, row.name = _GUARD.sub("", row.url), _GUARD.sub("", row.name)
        row.tags = {_GUARD.sub("", name): _GUARD.sub("", value) for name, value in row.tags.items()}
    for row, prefix in zip(table.rows, _prefixes(table.rows), strict=True):
        row.name = row.name or _name_of(prefix)
        if prefix != Prefix.of(row.url):
            row.url = _url_of(prefix, row)
    return table


def _write(path: Path, rows: list[Listed], unfinished: Sequence[Listed]) -> None:
    with replacing(path) as draft:
        _write_lines(draft, _lines(rows, unfinished))


def _lines(rows: list[Listed], unfinished: Sequence[Listed]) -> list[list[str]]:
    """A row that lacks a URL is kept, since its user may mean to finish it."""
    cells = [(row, urls.readable(row.url)) for row in rows] + [(row, row.url) for row in unfinished]
    tags = list(dict.fromkeys(name for row, _ in cells for name in row.tags))
    return [
        ["name", "url", *tags],
        *([row.name, url, *(row.tags.get(name, "") for name in tags)] for row, url in cells),
    ]


def _write_lines(path: Path, lines: list[list[str]]) -> None:
    # Without the byte order mark, Excel reads the file in the machine's legacy encoding.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(map(spreadsheet_text, line) for line in lines)


def _prefixes(rows: Sequence[Listed]) -> list[Prefix]:
    """Rows of different names that would mean one prefix are taken at their word."""
    meant = [Prefix.meant_by(row.url) for row in rows]
    names: dict[Prefix, set[str]] = defaultdict(set)
    for row, prefix in zip(rows, meant, strict=True):
        names[prefix].update([_key(row)] if row.name else [])
    return [
        Prefix.of(row.url) if row.name and len(names[prefix]) > 1 else prefix
        for row, prefix in zip(rows, meant, strict=True)
    ]


def _with_their_rows(
    seeds: list[Listed], claims: dict[Prefix, Listed], known: set[str]
) -> Iterator[tuple[Listed, Listed]]:
    """A new seed with a name of its own is a part of a named row's site, and not that row."""
    for seed, prefix in zip(seeds, _prefixes(seeds), strict=True):
        if exact := claims.get(Prefix.of(seed.url)):
            yield seed, exact
        elif row := claims.get(prefix):
            is_a_part = seed.start not in known and not _is_bare(row) and _key(row) != _key(seed)
            if not is_a_part:
                yield seed, row


def _rows_for(seeds: Sequence[Listed], claims: dict[Prefix, Listed]) -> tuple[list[Listed], list[str]]:
    rows, conflicts, earlier = [], [], set(claims)
    prefixes = _prefixes([*seeds, *claims.values()])[: len(seeds)]
    for seed, prefix in zip(seeds, prefixes, strict=True):
        if Prefix.of(seed.url) in earlier:
            continue
        if (first := claims.get(prefix)) is None:
            claims[prefix] = replace(seed, url=_url_of(prefix, seed), name=seed.name or _name_of(prefix))
            rows.append(claims[prefix])
        elif seed.name and _key(first) != _key(seed):
            conflicts.append(f"{_conflict(first, seed, prefix)}, so {FILE} has only the first")
    return rows, conflicts


def _bare_rows(seeds: Iterable[str]) -> list[Listed]:
    return _rows_for([Listed(seed) for seed in seeds], {})[0]


def _grouped(rows: list[Listed]) -> list[Entity]:
    entities: dict[str, Entity] = {}
    for row in rows:
        entity = entities.setdefault(_key(row), Entity(" ".join(row.name.split()), []))
        if (prefix := Prefix.of(row.url)) not in entity.prefixes:
            entity.prefixes.append(prefix)
        for name, value in row.tags.items():
            values = entity.tags[name].split(VALUE_SEPARATOR) if entity.tags.get(name) else []
            if value and folded(value) not in map(folded, values):
                values.append(value)
            entity.tags[name] = VALUE_SEPARATOR.join(values)
    return list(entities.values())


def _key(row: Listed) -> str:
    return folded(row.name)


def _name_of(prefix: Prefix) -> str:
    return urls.readable_node(str(prefix))


def _url_of(prefix: Prefix, row: Listed) -> str:
    """One that means the prefix, whatever becomes of the other rows."""
    url = urls.origin(row.url) + (prefix.path or "/")
    if Prefix.meant_by(url) == prefix:
        return url
    return url + ("*" if "." in prefix.path or "?" in prefix.path else "/*")


def _agrees(seed: Listed, row: Listed) -> bool:
    tags = (folded(value) == folded(row.tags.get(name, "")) for name, value in seed.tags.items() if value)
    return all(tags) and (not seed.name or _key(seed) == _key(row))


def _is_bare(row: Listed) -> bool:
    return row.name == _name_of(Prefix.of(row.url)) and not any(row.tags.values())


def _conflict(first: Listed, second: Listed, prefix: Prefix) -> str:
    rows = " and ".join(f"line {row.line} ({row.name[:80]})" for row in (first, second))
    return f"{rows} both claim {_name_of(prefix)}"
