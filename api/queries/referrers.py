"""Questions about the links into a whole site."""

from typing import Annotated

from msgspec import Meta, Struct

from api.asking.lookup import find, is_a_name
from api.asking.query import Rows
from api.queries.context import around
from crawler.common import urls
from crawler.common.errors import UsageError
from crawler.entities.prefixes import Prefix
from graphbuild.analysis.referrers import Referrers
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.groups import GroupGraph, SiteLevel

Site = Annotated[str, Meta(description="A host, a domain or an entity's name, or any URL in it.")]
AtSiteLevel = Annotated[
    SiteLevel | None,
    Meta(description="What the site is. Without it, a name is a host, and outside is other domains."),
]


class Referrer(Struct):
    source: str
    target: str
    anchor: str
    nofollow: bool
    confirmed: str | None


class ReferrerInContext(Referrer):
    before: str
    after: str
    note: str  # Why there is no text, if so.


def referrers(
    graph: Graph,
    url: Site,
    source: Annotated[
        str | None, Meta(description="Only the links from this site, of the same level.")
    ] = None,
    level: AtSiteLevel = None,
    context: Annotated[bool, Meta(description="Also read the text around each link.")] = False,
) -> Rows[Referrer | ReferrerInContext]:
    """Every link from outside into any page of a host, a domain or an entity."""
    sites = graph.sites(level) if level else _level_meant(graph, url)
    if source and not level and sites.find(source) is None:
        meant = _level_meant(graph, source)
        if meant.find(source) is not None:
            raise UsageError(
                f"`url` and `source` must be of one level; set `level` to {meant.level_name} to take both so"
            )
    found = Referrers(
        graph,
        sites,
        find(sites, url),
        other_domains=level is None and sites is graph.hosts,
        source=None if source is None else find(sites, source),
    )

    def read(offset: int, limit: int) -> list[Referrer]:
        edges = [(source, target) for source, target, _ in found.read(offset, limit).tolist()]
        links = ((graph.url(source), graph.link(source, target)) for source, target in edges)
        rows = [(source, link.url, link.anchor, link.nofollow, link.confirmed) for source, link in links]
        if context:
            return [
                ReferrerInContext(*row, *text) for row, text in zip(rows, around(graph, edges), strict=True)
            ]
        return [Referrer(*row) for row in rows]

    return Rows(found.total, read, (ReferrerInContext if context else Referrer,))


def _level_meant(graph: Graph, text: str) -> GroupGraph:
    """Hosts, unless the text is an entity's name or its part of a host, or is no host's but a domain's."""
    is_host = graph.hosts.find(text) is not None
    if "entity" in graph.manifest.levels:
        entities = graph.entities
        if not is_host and (is_a_name(text) or entities.named(text) is not None):
            return entities
        prefix = Prefix.of(address) if (address := urls.pasted(text)) else None
        if prefix and prefix.path and entities.has_prefix(prefix):
            return entities
    return graph.hosts if is_host else graph.domains
