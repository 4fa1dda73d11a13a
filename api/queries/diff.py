"""Two snapshots compared."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from api.asking.query import Rows
from graphbuild.analysis.diff import FATES, Diff
from graphbuild.snapshot.graph import Graph

Show = Literal["summary", "pages_gained", "pages_lost", "links_gained", "links_lost", "ranks"]


class DiffSummary(Struct):
    pages_gained: int
    revisited: int
    gone: int
    blocked: int
    redirected: int
    failed: int
    not_visited: int
    links_gained: int
    links_lost: int


class ChangedPage(Struct):
    url: str
    change: str
    status: int | None


class ChangedLink(Struct):
    source: str
    target: str
    anchor: str


class RankMove(Struct):
    url: str
    old_pagerank: float
    new_pagerank: float


Change = DiffSummary | ChangedPage | ChangedLink | RankMove


def diff(
    old: Graph, new: Graph, show: Annotated[Show, Meta(description="What to list.")] = "summary"
) -> Rows[Change]:
    """What changed between two snapshots."""
    found = Diff(old, new)

    def gained_page(id: int) -> ChangedPage:
        return ChangedPage(new.url(id), "gained", new.node(id).status)

    def lost_page(row: int) -> ChangedPage:
        url = old.url(found.pages.item(row))
        return ChangedPage(url, FATES[found.fates.item(row)], found.statuses.item(row) or None)

    def move(id: int) -> RankMove:
        return RankMove(new.url(id), old.scores.item(found.to_old.item(id)), new.scores.item(id))

    if show == "summary":
        fates = np.bincount(found.fates, minlength=len(FATES)).tolist()
        counts = [len(found.gained), *fates, found.links_gained.total, found.links_lost.total]
        return Rows.of([DiffSummary(*counts)], DiffSummary)
    if show == "pages_gained":
        return Rows.each(found.gained, gained_page, ChangedPage)
    if show == "pages_lost":
        by_fate = np.argsort(found.fates, kind="stable")
        return Rows.each(by_fate[found.fates[by_fate] != FATES.index("revisited")], lost_page, ChangedPage)
    if show == "ranks":
        return Rows.each(found.moves, move, RankMove)
    graph, links = (new, found.links_gained) if show == "links_gained" else (old, found.links_lost)

    def read(offset: int, limit: int) -> list[ChangedLink]:
        return [
            ChangedLink(graph.url(source), graph.url(target), graph.link(source, target).anchor)
            for source, target in links.read(offset, limit)
        ]

    return Rows(links.total, read, (ChangedLink,))
