"""`entities.csv`: reading it as its user has saved it, and adding a crawl's seeds to it."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from crawler.common import urls
from crawler.common.errors import FormatError, NotFoundError
from crawler.common.files import replacing
from crawler.common.patterns import Pattern, any_covers
from crawler.common.text import spreadsheet_text
from crawler.entities.entity import VALUE_SEPARATOR, Entity, folded
from crawler.entities.prefixes import Prefix
from crawler.seeds.lists import Listed, Rejected, read_list

FILE = "entities.csv"

_GUARD = re.compile(r"^'(?=\s*[-=+@])")  # See `spreadsheet_text`.


def read_entities(path: Path) -> tuple[list[Entity], list[Rejected]]:
    """Rows with one name are one entity. Two entities that claim one prefix are an error."""
    if not path.is_file():
        raise NotFoundError(f"there is no file {path}; name a table with the columns name and url")
    rows, rejected = _read(path)
    claims: dict[Prefix, Listed] = {}
    for row in rows:
        first = claims.setdefault(prefix := Prefix.of(row.url), row)
        if _key(first) != _key(row):
            raise FormatError(f"{path}: {_conflict(first, row, prefix)}; give them one name, or longer URLs")
    return _grouped(rows), rejected


def entities_of(seeds: Iterable[str]) -> list[Entity]:
    """For a workspace without the file."""
    return _grouped(_rows_for([Listed(seed) for seed in seeds], {})[0])


def add_seeds(
    workspace: Path, seeds: Iterable[Listed], known_seeds: Sequence[str], forgotten: list[Pattern]
) -> list[str]:
    """Give each new seed a row, and return what a user should know of those that got none.

    A row that is there stays as it is, but gains a name and tags if it has none. A seed that is known and
    has no row has had it deleted, and stays out.
    """
    path, known = workspace / FILE, set(known_seeds)
    listed = [seed for seed in seeds if not any_covers(forgotten, seed.url)]
    rows = _read(path)[0] if path.exists() else _rows_for([Listed(seed) for seed in known_seeds], {})[0]
    before = list(map(msgspec.structs.astuple, rows)) if path.exists() else None
    claims = {Prefix.of(row.url): row for row in rows}
    for seed in listed:
        if (row := claims.get(Prefix.of(seed.url)) or claims.get(Prefix.meant_by(seed.url))) and _is_bare(
            row
        ):
            row.name, row.tags = seed.name or row.name, seed.tags
    new, conflicts = _rows_for([seed for seed in listed if seed.url not in known], claims)
    if (rows := rows + new) and list(map(msgspec.structs.astuple, rows)) != before:
        _write(path, rows, kept=_read(path)[1] if path.exists() else [])
    return conflicts


def remove_rows(workspace: Path, pattern: Pattern) -> None:
    if (path := workspace / FILE).exists():
        rows, rejected = _read(path)
        if len(kept := [row for row in rows if not pattern.covers(row.url)]) < len(rows):
            _write(path, kept, kept=rejected)


def rows_in(workspace: Path) -> list[Listed]:
    return _read(workspace / FILE)[0] if (workspace / FILE).exists() else []


def _read(path: Path) -> tuple[list[Listed], list[Rejected]]:
    seeds = read_list(path.read_bytes(), str(path), may_be_empty=True)
    for row in seeds.rows:
        row.name = _GUARD.sub("", row.name) or _name_of(Prefix.of(row.url))
        row.tags = {_GUARD.sub("", name): _GUARD.sub("", value) for name, value in row.tags.items()}
    return seeds.rows, seeds.rejected


def _write(path: Path, rows: list[Listed], kept: list[Rejected]) -> None:
    """A row that lacks a URL is `kept`, since its user may mean to finish it."""
    tags = list(dict.fromkeys(name for row in rows for name in row.tags))
    lines = [["name", "url", *tags]]
    lines += [[row.name, urls.readable(row.url), *(row.tags.get(name, "") for name in tags)] for row in rows]
    lines += [[line.text] for line in kept]
    # Without the byte order mark, Excel reads the file in the machine's legacy encoding.
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(map(spreadsheet_text, line) for line in lines)


def _rows_for(seeds: Sequence[Listed], claims: dict[Prefix, Listed]) -> tuple[list[Listed], list[str]]:
    """Seeds of different names that would mean one prefix are taken at their word."""
    names: dict[Prefix, set[str]] = {}
    for seed in seeds:
        names.setdefault(Prefix.meant_by(seed.url), set()).update([_key(seed)] if seed.name else [])
    rows, conflicts, earlier = [], [], set(claims)
    for seed in seeds:
        if Prefix.of(seed.url) in earlier:
            continue
        prefix = Prefix.meant_by(seed.url)
        is_taken = prefix in claims and _key(claims[prefix]) != _key(seed)
        if seed.name and (is_taken or len(names[prefix]) > 1):
            prefix = Prefix.of(seed.url)
        if (first := claims.get(prefix)) is None:
            url = urls.origin(seed.url) + (prefix.path or "/")
            claims[prefix] = Listed(url, seed.name or _name_of(prefix), seed.tags, seed.line)
            rows.append(claims[prefix])
        elif seed.name and _key(first) != _key(seed):
            conflicts.append(f"{_conflict(first, seed, prefix)}, so {FILE} has only the first")
    return rows, conflicts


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


def _is_bare(row: Listed) -> bool:
    return row.name == _name_of(Prefix.of(row.url)) and not any(row.tags.values())


def _conflict(first: Listed, second: Listed, prefix: Prefix) -> str:
    rows = " and ".join(f"line {row.line} ({row.name[:80]})" for row in (first, second))
    return f"{rows} both claim {_name_of(prefix)}"
