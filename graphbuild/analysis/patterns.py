"""From `*.ac.th`, a host or `host/path/*` to nodes. Ids follow reversed host labels, so these are ranges."""

from bisect import bisect_left
from collections.abc import Iterator

import numpy as np

from crawler.common import urls
from crawler.common.errors import NotFoundError, UsageError
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.level import LevelName
from graphbuild.storage.columns import Array

_AFTER_ASCII = "\x80"


def matching(graph: Graph, pattern: str, level: LevelName) -> list[range]:
    """The ids that a pattern covers, ascending. A host stands for itself under any scheme, port or `www.`."""
    address, has_subdomains, prefix = _parse(pattern)
    if has_subdomains:
        hosts = graph.hosts.under(urls.hostname(address).removesuffix("."))
    elif (host := graph.hosts.find(address)) is not None:
        hosts = range(host, host + 1)
    else:
        name = urls.readable_name(urls.site(address))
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


def _parse(pattern: str) -> tuple[str, bool, str]:
    """An address, whether its subdomains count, and what paths must begin with."""
    scheme, mark, rest = pattern.strip().rpartition("://")
    has_subdomains = rest.startswith(("*.", "."))
    text = rest.partition(".")[2] if has_subdomains else rest
    is_open = "/" in text and text.endswith("*")
    text = text[:-1] if is_open else text
    if "*" not in text and (address := urls.pasted(scheme + mark + text)):
        prefix = address.removeprefix(urls.origin(address))
        if prefix == "/" or (is_open and not has_subdomains):
            return address, has_subdomains, prefix
    raise UsageError(
        f"{pattern[:200]!r} is not a pattern; write `*.ac.th`, `example.ac.th` or `example.ac.th/news/*`"
    )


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
