"""From `*.ac.th`, a host or `host/path/*` to nodes. Ids follow reversed host labels, so these are ranges."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator

import numpy as np

from crawler.common import urls
from crawler.common.errors import NotFoundError, UsageError
from crawler.common.patterns import Pattern
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.level import LevelName
from graphbuild.storage.columns import Array

_AFTER_ASCII = "\x80"
_TAG = re.compile(r"((?:(?!://|\.\w+[/?]).)+?)=(.*)")  # But no URL with a query.


def ids_within(graph: Graph, within: str, level: LevelName) -> Array:
    return ids_of(ranges_within(graph, within, level))


def ranges_within(graph: Graph, within: str, level: LevelName = "page") -> list[range]:
    """What `matching` gives. It is an error if that is nothing."""
    if not (ranges := [ids for ids in matching(graph, within, level) if ids]):
        raise NotFoundError(f"graph {graph.name} has no {level} within {within[:200]!r}; name another part")
    return ranges


def ids_of(ranges: Iterable[range]) -> Array:
    return np.concatenate([np.arange(ids.start, ids.stop) for ids in ranges])


def is_seeds(within: str) -> bool:
    return within.strip().lower() == "seeds"


def matching(graph: Graph, pattern: str, level: LevelName) -> list[range]:
    """The ids within a pattern, `seeds` or an entity's tag, ascending."""
    nodes = graph.level(level)
    if is_seeds(pattern):
        ids = nodes.flagged(["seed"], 0, nodes.num_nodes)
        return _joined(ids, ids + 1)
    if tag := _TAG.fullmatch(pattern):
        ids = graph.entities.tagged(tag[1], tag[2])
        if level == "entity":
            return _joined(ids, ids + 1)
        runs = [pages for id in ids.tolist() for pages in graph.entities.page_ranges(id)]
        return _of_pages(graph, sorted(runs, key=lambda pages: pages.start), level)
    return _in_entities(graph, pattern) if level == "entity" else _in_pattern(graph, pattern, level)


def _of_pages(graph: Graph, pages: list[range], level: LevelName) -> list[range]:
    """The nodes of a level that have any of some pages."""
    if level == "page":
        return pages
    ids = graph.sites(level).owners_among(pages)
    return _joined(ids, ids + 1)


def _in_entities(graph: Graph, text: str) -> list[range]:
    """Those with a page in a pattern, and those that were listed under it and have none."""
    entities, pattern = graph.entities, Pattern.parse(text)
    listed = [
        id for id, each in enumerate(entities.listed) if any(pattern.covers(p.url) for p in each.prefixes)
    ]
    try:
        pages = _in_pattern(graph, text, "page")
    except NotFoundError:
        if not listed:
            raise
        pages = []
    ids = np.union1d(entities.owners_among(pages), listed).astype(np.int64)
    return _joined(ids, ids + 1)


def _in_pattern(graph: Graph, pattern: str, level: LevelName) -> list[range]:
    """A host stands for itself under any scheme, port or `www.`."""
    host, has_subdomains, prefix, is_open = Pattern.parse(pattern)
    if not is_open:
        raise UsageError(f"{pattern[:200]!r} is not a pattern; end it with * for all the pages under it")
    if has_subdomains:
        hosts = graph.hosts.under(host)
    elif (id := graph.hosts.find(host)) is not None:
        hosts = range(id, id + 1)
    else:
        name = urls.readable_name(host)
        raise NotFoundError(f"the host {name} is not in graph {graph.name}; `*.{name}` takes its subdomains")
    if prefix != "/":
        if level != "page":
            raise UsageError(f"a {level} has no path; leave out `level`, or the pattern's path")
        pages = graph.hosts.page_ranges(hosts.start)
        return [found for ids in pages for found in _with_prefix(graph, ids, prefix)]
    if level == "host":
        return [hosts]
    if level == "domain":
        domains = np.unique(graph.hosts.groups["domain"][hosts.start : hosts.stop])
        return _joined(domains, domains + 1)
    return _joined(*graph.hosts.page_runs(hosts))


def _with_prefix(graph: Graph, ids: range, prefix: str) -> Iterator[range]:
    """One range for each origin among `ids`."""

    def first_from(url: str) -> int:
        return ids.start + bisect_left(ids, urls.sort_key(url), key=lambda id: urls.sort_key(graph.url(id)))

    while ids:
        origin = urls.origin(graph.url(ids.start))
        yield range(first_from(origin + prefix), first_from(origin + prefix + _AFTER_ASCII))
        ids = range(first_from(f"{origin}/{_AFTER_ASCII}"), ids.stop)


def _joined(firsts: Array, stops: Array) -> list[range]:
    """Ascending ranges, with those that touch made one."""
    bounds = np.setxor1d(firsts, stops, assume_unique=True).tolist()
    return list(map(range, bounds[::2], bounds[1::2]))
