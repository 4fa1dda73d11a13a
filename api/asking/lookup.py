"""From a URL as people paste it to an address, or a node of the graph."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Annotated, Any

from msgspec import Meta

from crawler.common import urls
from crawler.common.errors import NotFoundError, UsageError
from crawler.entities.entity import folded
from graphbuild.snapshot.entities import EntityGraph
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.level import Level, LevelName

Url = Annotated[str, Meta(description="The page's URL. The scheme may be left out.")]
AtLevel = Annotated[LevelName, Meta(description="Whether to ask about pages, hosts, domains or entities.")]
Within = Annotated[
    str | None,
    Meta(description="Only `*.ac.th`, a host, `host/path/*`, `seeds`, or a tag such as `type=public`."),
]
External = Annotated[bool, Meta(description="Only those from other domains.")]
Fetched = Annotated[bool, Meta(description="Leave out what was linked to, but neither fetched nor listed.")]

_SCHEME = re.compile(r"\W*https?:", re.IGNORECASE)


def find(graph: Level[Any, Any], text: str) -> int:
    """The node that `text` names. Failing that, the error suggests a near spelling or the host."""
    if (id := graph.find(text)) is not None:
        return id
    if isinstance(graph, EntityGraph) and is_a_name(text):
        names = [entity.name for entity in graph.listed]
        raise NotFoundError(f"graph {graph.name} has no entity named {text[:200]!r}; {_near(text, names)}")
    if (
        isinstance(graph, Graph)
        and "entity" in graph.manifest.levels
        and is_a_name(text)
        and graph.entities.named(text) is not None
    ):
        raise NotFoundError(f"{text[:200]!r} is an entity, and no page; ask about it with --level entity")
    address = addresses(text)[0]
    advice = "no crawled page is there or links there"
    if graph.level_name != "page":
        name = urls.readable_name(urls.host(address))
        raise NotFoundError(f"the {graph.level_name} of {name} is not in graph {graph.name}; {advice}")
    if isinstance(graph, Graph) and (host := graph.hosts.find(address)) is not None:
        name = urls.readable_name(graph.hosts.url(host))
        advice += f", but its host is in the graph: ask about {name} with --level host"
    for spelling in near(address):
        if (id := graph.find(spelling)) is not None:
            advice = f"did you mean {urls.readable(graph.url(id))}"
            break
    raise NotFoundError(f"{urls.readable(address)} is not in graph {graph.name}; {advice}")


def is_a_name(text: str) -> bool:
    """And so no address."""
    return not (urls.pasted(text) and "." in text.strip("."))


def addresses(text: str) -> list[str]:
    """What `text` may mean: one address, or its http and https forms if it has no scheme."""
    address = urls.pasted(text)
    if address is None:
        raise UsageError(f"{text[:200]!r} is not a web address; write it like https://www.example.ac.th/news")
    if _SCHEME.match(text):
        return [address]
    return [address, urls.address(f"https{address.removeprefix('http')}") or address]


def near(address: str) -> Iterator[str]:
    """The address with and without its query, `www.` and final slash, and without its scheme."""
    _, _, site, rest = address.split("/", 3)
    path, mark, query = rest.partition("?")
    for ending in dict.fromkeys((mark + query, "")):
        for other_site in (site, site[4:] if site.startswith("www.") else f"www.{site}"):
            for other_path in (path, path[:-1] if path.endswith("/") else f"{path}/"):
                yield f"{other_site}/{other_path}{ending}"


def _near(name: str, names: list[str]) -> str:
    close = [each for each in names if folded(name) in folded(each)] or get_close_matches(
        name, names[:2000], 1
    )
    return f"did you mean {close[0]}" if close else "`yongyai top --level entity` lists them"
