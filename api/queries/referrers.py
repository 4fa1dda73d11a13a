"""Questions about the links into a whole site."""

from typing import Annotated

from msgspec import Meta, Struct

from api.asking.lookup import find
from api.asking.query import Rows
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


def referrers(
    graph: Graph,
    url: Site,
    source: Annotated[
        str | None, Meta(description="Only the links from this site, of the same level.")
    ] = None,
    level: AtSiteLevel = None,
) -> Rows[Referrer]:
    """Every link from outside into any page of a host, a domain or an entity."""
    sites = graph.sites(level) if level else _level_meant(graph, url, source)
    found = Referrers(
        graph,
        sites,
        find(sites, url),
        other_domains=level is None and sites is graph.hosts,
        source=None if source is None else find(sites, source),
    )

    def read(offset: int, limit: int) -> list[Referrer]:
        links = (
            (source, graph.link(source, target)) for source, target, _ in found.read(offset, limit).tolist()
        )
        return [
            Referrer(graph.url(id), link.url, link.anchor, link.nofollow, link.confirmed)
            for id, link in links
        ]

    return Rows(found.total, read)


def _level_meant(graph: Graph, *names: str | None) -> GroupGraph:
    """Hosts, unless a name is no host's but an entity's or a domain's."""
    unknown = [name for name in names if name is not None and graph.hosts.find(name) is None]
    if "entity" in graph.manifest.levels and any(graph.entities.named(name) is not None for name in unknown):
        return graph.entities
    return graph.domains if unknown else graph.hosts
