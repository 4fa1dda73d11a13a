"""The host graph and the domain graph, whose nodes are groups of pages."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from crawler.common import urls
from crawler.common.domains import domain
from crawler.seeds.outcomes import Seed, best_outcome, is_reached
from graphbuild.snapshot.aliases import Aliases
from graphbuild.snapshot.level import Flag, Level, LevelName, window
from graphbuild.snapshot.manifest import Manifest
from graphbuild.storage.columns import GROUP, PAGE_RANGE, Array, Lists, map_column

SiteLevel = Literal["host", "domain", "entity"]


class GroupNode(msgspec.Struct, gc=False):
    """A host or a domain. The fields that only a page has are None."""

    id: int
    url: str  # its name
    pagerank: float
    in_degree: int
    out_degree: int
    linking_domains: int
    fetched: bool
    seed: bool
    pages: int
    fetched_pages: int
    title: None = None
    merged: None = None
    outcome: str | None = None  # of its seeds


class GroupLink(msgspec.Struct, gc=False):
    """An edge, and the host or domain at its far end. The fields that only a page edge has are None."""

    id: int
    url: str  # its name
    pagerank: float
    links: int  # page edges
    anchor: None = None
    nofollow: None = None


class GroupGraph(Level[GroupNode, GroupLink]):
    """`groups[id]` holds a node's numbers of `pages`, `fetched` pages and `seeds`, and its `domain`'s id.

    `out_links[id]` and `in_links[id]` are its edges' weights, in the order of `outlinks` and `backlinks`.
    """

    link_type = GroupLink

    def __init__(
        self,
        folder: Path,
        manifest: Manifest,
        level: LevelName,
        aliases: Aliases | None,
        seeds: Callable[[], list[Seed]],
    ) -> None:
        super().__init__(folder, manifest, level)
        self._aliases, self._seeds = aliases, seeds
        n = self.num_nodes
        self.groups = map_column(folder / f"{level}.groups.bin", GROUP)
        self.out_links = Lists(folder, f"{level}.out_links", n, "<u4")
        self.in_links = Lists(folder, f"{level}.in_links", n, "<u4")
        self._in_offsets = self.in_links.offsets
        self._ranges = Lists(folder, f"{level}.ranges", n, PAGE_RANGE)
        self._runs = map_column(folder / f"{level}.runs.bin", "<u4")
        self._owners = map_column(folder / f"{level}.owners.bin", "<u4")

    def find(self, url: str) -> int | None:
        """The id of the host or domain that a name or a URL, as people paste it, belongs to."""
        if (address := urls.pasted(url)) is None:
            return None
        id = self._own(address)
        if id is None and self._aliases:  # A site that has moved has no page of its own left.
            page = self._aliases.guess(address, self._aliases.node_of)
            return None if page is None else int(self.of_pages(np.array([page]))[0])
        return id

    def outcome(self, id: int) -> str | None:
        """What became of the crawl of a node's seeds, if it has any."""
        outcome = self._seed_outcome(id)
        if outcome and not is_reached(outcome) and self.groups["fetched"][id]:
            return f"other pages fetched; seed {outcome}"
        return outcome

    def _seed_outcome(self, id: int) -> str | None:
        return best_outcome(self._outcomes.get(self.urls[id], ())) if self.groups["seeds"][id] else None

    def of_pages(self, pages: Array) -> Array:
        """The id of each page's host or domain."""
        return self._owners[self._runs.searchsorted(np.asarray(pages, np.uint32), "right") - 1]

    def owners_among(self, pages: Sequence[range]) -> Array:
        """The ids of the nodes that have any of some pages, ascending."""
        bounds = np.array([(each.start, each.stop) for each in pages if each], np.uint32).reshape(-1, 2)
        marks = np.zeros(len(self._runs) + 1, np.int64)
        np.add.at(marks, self._runs.searchsorted(bounds[:, 0], "right") - 1, 1)
        np.add.at(marks, self._runs.searchsorted(bounds[:, 1]), -1)
        return np.unique(self._owners[np.cumsum(marks)[: len(self._owners)] > 0]).astype(np.int64)

    def page_ranges(self, id: int) -> list[range]:
        """The ids of a node's pages, ascending. Subdomains may stand between `x.th` and `www.x.th`."""
        return [range(*pair) for pair in self._ranges[self._checked(id)].tolist()]

    def page_runs(self, ids: range) -> tuple[Array, Array]:
        """The firsts and the stops of the `page_ranges` of many nodes, ascending."""
        runs = np.flatnonzero((self._owners >= ids.start) & (self._owners < ids.stop))
        return self._runs[runs], self._runs[runs + 1]

    def under(self, name: str) -> range:
        """The ids of a name and of all its subdomains."""
        return range(self._place(name), self._place(f"\x80.{name}"))

    def flagged(self, flags: Sequence[Flag], first: int, stop: int) -> Array:
        fetched, seeds = self.groups["fetched"][first:stop], self.groups["seeds"][first:stop]
        counts = {"fetched": fetched, "seed": seeds, "known": fetched | seeds}
        return first + np.flatnonzero(np.all([counts[flag] for flag in flags], axis=0))

    def node(self, id: int) -> GroupNode:
        id = self._checked(id)
        pages, fetched, seeds, _ = self.groups[id].item()
        degrees = self.in_degree(id), self.forward.degree(id), self.linking_domains.item(id)
        known = fetched > 0, seeds > 0, pages, fetched
        return GroupNode(id, self.urls[id], self.scores.item(id), *degrees, *known, outcome=self.outcome(id))

    def link(self, source: int, target: int) -> GroupLink:
        links = self.out_links[source].item(self.forward.position(source, target))
        return GroupLink(target, self.urls[target], self.scores.item(target), links)

    def outlink_rows(self, id: int, offset: int = 0, limit: int | None = None) -> list[GroupLink]:
        rows = window(offset, limit)
        return self._links(self.outlinks(id)[rows], self.out_links[id][rows])

    def backlink_rows(
        self, id: int, offset: int = 0, limit: int | None = None, among: Array | None = None
    ) -> list[GroupLink]:
        sources, positions = self._ranked_backlinks(self._checked(id), offset, limit, among)
        return self._links(sources, self.in_links[id].take(positions))

    def _links(self, ids: Array, weights: Array) -> list[GroupLink]:
        rows = zip(ids.tolist(), self.scores.take(ids).tolist(), weights.tolist(), strict=True)
        return [GroupLink(id, self.urls[id], score, links) for id, score, links in rows]

    def weights(self, places: Array | slice) -> Array:
        return self.out_links.values[places].astype(np.float64)

    def in_link_counts(self, ids: Array) -> Array:
        offsets = np.asarray(self.in_links.offsets)
        firsts, stops = offsets[ids].astype(np.int64), offsets[1:][ids].astype(np.int64)
        start = int(firsts[0]) if len(ids) else 0
        before = np.append(0, np.cumsum(self.in_links.values[start : stops.max(initial=0)], dtype=np.int64))
        counts: Array = before[stops - start] - before[firsts - start]
        return counts

    @cached_property
    def _outcomes(self) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        for seed in self._seeds():
            for host in {urls.host(seed.url), urls.host(seed.end)}:
                by_name.setdefault(domain(host) if self.level_name == "domain" else host, []).append(
                    seed.outcome
                )
        return by_name

    def _own(self, address: str) -> int | None:
        id = self._look_up(host := urls.host(address))
        if id is None and self.level_name == "domain":
            id = self._look_up(domain(host))
        return id

    def _look_up(self, name: str) -> int | None:
        id = self._place(name)
        return id if id < self.num_nodes and self.urls[id] == name else None

    def _place(self, name: str) -> int:
        labels = name.split(".")[::-1]
        return bisect_left(range(self.num_nodes), labels, key=lambda id: self.urls[id].split(".")[::-1])
