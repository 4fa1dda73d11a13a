"""What belongs together: communities of hosts, and nodes that are cited together."""

from typing import Annotated

from msgspec import Meta, Struct

from api.asking.lookup import AtLevel, Url, Within, find
from api.asking.query import Rows
from crawler.common.errors import NotFoundError, UsageError
from graphbuild.analysis.communities import Communities, site_anchor
from graphbuild.analysis.patterns import ids_within
from graphbuild.analysis.similar import cocited
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.groups import GroupGraph, SiteLevel

MAIN_HOSTS = 3

Number = Annotated[int, Meta(ge=0, description="List the hosts of this community.")]


class Community(Struct):
    community: int
    hosts: int
    pagerank: float
    main_hosts: str
    anchors: str


class Member(Struct):
    community: int
    id: int
    url: str
    pagerank: float


class Similar(Struct):
    id: int
    url: str
    title: str | None
    shared: int
    score: float
    sources: int
    unsampled: int
    too_wide: int


def communities(
    graph: Graph,
    url: Annotated[str | None, Meta(description="Give only the community of this host.")] = None,
    members: Number | None = None,
    level: Annotated[SiteLevel, Meta(description="Whether to group hosts, domains or entities.")] = "host",
    within: Within = None,
) -> Rows[Community | Member]:
    """Groups of hosts, domains or entities that link mostly to each other, largest first."""
    if url is not None and members is not None:
        raise UsageError("give `url` to find a host's community, or `members` to list one, but not both")
    hosts = graph.sites(level)
    host = None if url is None else find(hosts, url)
    found = Communities(hosts, ids_within(graph, within, level) if within else None)
    if host is not None and found.labels[host] < 0:
        raise NotFoundError(f"{hosts.label(host)} is not within {within}; name another part")
    if members is not None:
        return _members(hosts, found, members)

    def row(community: int) -> Community:
        ids = found.members(community)
        main = ids[:MAIN_HOSTS].tolist()
        names = " | ".join(hosts.label(id) for id in main)
        anchors = " | ".join(dict.fromkeys(text for id in main if (text := site_anchor(graph, hosts, id))))
        return Community(community, len(ids), float(hosts.scores[ids].sum()), names, anchors)

    numbers = range(len(found)) if host is None else found.labels[host : host + 1]
    return Rows.each(numbers, row, Community)


def _members(hosts: GroupGraph, found: Communities, community: int) -> Rows[Community | Member]:
    if community >= len(found):
        raise NotFoundError(f"graph {hosts.name} has no community {community}; all are below {len(found)}")
    ids = found.members(community)
    return Rows.each(ids, lambda id: Member(community, id, hosts.url(id), hosts.scores.item(id)), Member)


def similar(graph: Graph, url: Url, level: AtLevel = "page") -> Rows[Similar]:
    """The pages, hosts or domains that are linked to from the same places as this one, most alike first."""
    nodes = graph.level(level)
    found = cocited(nodes, find(nodes, url))

    def row(place: int) -> Similar:
        node = nodes.node(found.ids.item(place))
        likeness = found.shared.item(place), found.scores.item(place)
        return Similar(
            node.id, node.url, node.title, *likeness, found.sources, found.unsampled, found.too_wide
        )

    return Rows.each(range(len(found.ids)), row)
