"""From `*.ac.th`, a host or `host/path/*` to nodes. Ids follow reversed host labels, so these are ranges."""

from bisect import bisect_left
from collections.abc import Iterator

import numpy as np

from crawler.common import urls
from crawler.common.errors import NotFoundError, UsageError
from crawler.common.patterns import Pattern
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.level import LevelName
from graphbuild.storage.columns import Array

_AFTER_ASCII = "\x80"


def matching(graph: Graph, pattern: str, level: LevelName) -> list[range]:
    """The ids that a pattern covers, ascending. A host stands for itself under any scheme, port or `www.`."""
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
