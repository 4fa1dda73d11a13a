"""A snapshot, opened for reading."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from math import isnan
from pathlib import Path
from typing import Any, Self, get_args

import msgspec
import numpy as np
from berkeleydb import db

from crawler.common import urls
from crawler.common.dates import moment
from crawler.common.errors import FormatError, NoEntitiesError, UsageError
from crawler.seeds.outcomes import Seed
from crawler.storage.capture import NO_DATE
from graphbuild.snapshot import integrity
from graphbuild.snapshot.aliases import Alias, Aliases
from graphbuild.snapshot.catalogue import cache_of, locate
from graphbuild.snapshot.entities import EntityGraph
from graphbuild.snapshot.groups import GroupGraph, SiteLevel
from graphbuild.snapshot.level import Flag, Level, LevelName, find_row, window
from graphbuild.snapshot.manifest import SEEDS_FILE, Input, read_manifest
from graphbuild.storage import REMEDY
from graphbuild.storage.columns import (
    ANCHOR,
    ATTEMPT,
    ATTEMPTS_FILE,
    CAPTURE,
    CONFIRMED_FILE,
    FACTS,
    FACTS_FILE,
    LISTED,
    TOPIC_FILE,
    Array,
    Lists,
    Strings,
    map_column,
    map_file,
)


class Node(msgspec.Struct, gc=False):
    id: int
    url: str
    title: str
    pagerank: float
    in_degree: int
    out_degree: int
    linking_domains: int  # other than its own
    fetched: bool
    merged: int  # how many pages merged into this node; 0 if none did
    status: int | None  # None if it was never captured
    seed: bool
    thai_share: float | None  # None unless fetched
    topic: float | None  # its relevance, from 0 to 1; None unless a focused crawl scored it
    confirmed: str | None  # when its answer was last given, or found unchanged


class Link(msgspec.Struct, gc=False):
    """An edge, and the node at its far end."""

    id: int
    url: str
    pagerank: float
    anchor: str
    nofollow: bool
    confirmed: str | None  # that of the linking page


class Anchor(msgspec.Struct, gc=False):
    text: str
    count: int  # linking pages
    domains: int  # linking domains


class Graph(Level[Node, Link]):
    """A snapshot: the graph of its pages, and the way to those of its hosts and domains."""

    link_type = Link

    @classmethod
    def open(cls, path: str | Path, name: str | None = None) -> Self:
        """Open a workspace's newest snapshot or the one called `name`, or a snapshot's own folder."""
        return cls(locate(Path(path), name))

    def __init__(self, folder: Path) -> None:
        manifest = read_manifest(folder)
        self._stamps = integrity.stamps(folder, manifest.files)
        if altered := integrity.altered(folder, manifest.files, cache_of(folder)):
            raise FormatError(f"{folder / altered[0]} does not have the checksum it was built with; {REMEDY}")
        super().__init__(folder, manifest, "page")
        n = self.num_nodes
        self.labels = Lists(folder, "labels", n, "<u4")
        self._in_offsets = self.labels.offsets
        self.anchors = Lists(folder, "anchors", n, ANCHOR)
        self.texts = Strings(folder, "texts", len(self.anchors.values))
        self._captured = map_column(folder / "captured.bin", "<u4")
        self.captured = self._captured.data
        self.captures = map_column(folder / "captures.bin", CAPTURE)
        # For each of `captured`, with NaN where there is none.
        self.relevance = map_column(folder / TOPIC_FILE, "<f4") if TOPIC_FILE in self.manifest.files else None
        has_dates = CONFIRMED_FILE in manifest.files  # Format 1 knows only when each capture was made.
        self.confirmed = map_column(folder / CONFIRMED_FILE, "<i8") if has_dates else self.captures["date"]
        self.facts = map_column(folder / FACTS_FILE, FACTS) if FACTS_FILE in manifest.files else None
        # The last attempts that are not the captures kept.
        retried = ATTEMPTS_FILE in self.manifest.files
        self.attempts = map_column(folder / ATTEMPTS_FILE, ATTEMPT) if retried else np.empty(0, ATTEMPT)
        self.titles = Strings(folder, "titles", len(self.captured))
        self.aliases = Aliases(folder) if manifest.has_aliases else None
        self._ids = open_url_database(folder)
        # Mapped now, since the folder may be another snapshot's by the time it is read.
        seeds = map_file(folder / SEEDS_FILE) if SEEDS_FILE in manifest.files else b"[]"
        self._read_seeds: Callable[[], list[Seed]] = lambda: msgspec.json.decode(seeds[:], type=list[Seed])

    def is_stale(self) -> bool:
        """Whether a file was written to or removed since it was opened, so that it is not safe to read."""
        try:
            return integrity.stamps(self.folder, self._stamps) != self._stamps
        except OSError:
            return True

    @cached_property
    def hosts(self) -> GroupGraph:
        return GroupGraph(self.folder, self.manifest, "host", self.aliases, self._read_seeds)

    @cached_property
    def domains(self) -> GroupGraph:
        return GroupGraph(self.folder, self.manifest, "domain", self.aliases, self._read_seeds)

    @cached_property
    def entities(self) -> EntityGraph:
        if "entity" not in self.manifest.levels:
            raise NoEntitiesError(
                f"graph {self.name} was built before there were entities; run `yongyai build`"
            )
        return EntityGraph(self.folder, self.manifest, self.aliases)

    def level(self, name: LevelName) -> Level[Any, Any]:
        return self if name == "page" else self.sites(name)

    def sites(self, name: SiteLevel) -> GroupGraph:
        if name not in get_args(SiteLevel):
            raise UsageError(f"there is no level {name!r}; choose from {', '.join(get_args(LevelName))}")
        return self.entities if name == "entity" else self.hosts if name == "host" else self.domains

    def find(self, url: str) -> int | None:
        """The id of a URL in any spelling. If only a scheme parts two, the fetched or better-ranked one."""
        if (address := urls.pasted(url)) is None:
            return None
        if url.lstrip().lower().startswith(("http:", "https:")):
            id = self.node_of(address)
        else:
            rest = address.partition(":")[2]
            found = [
                id for scheme in ("https", "http") if (id := self.node_of(f"{scheme}:{rest}")) is not None
            ]
            id = max(found, key=lambda id: (self.node(id).fetched, self.scores[id]), default=None)
        return self.aliases.guess(address, self.node_of) if id is None and self.aliases else id

    def node_of(self, address: str) -> int | None:
        """The id of an address that the build has met, as a node or as an alias."""
        id = self.named(address)
        return self.aliases.node_of(address) if id is None and self.aliases else id

    def named(self, address: str) -> int | None:
        """The id of the node whose own URL an address is. In the paper's graph, its query is left out."""
        value = self._ids.get((address if self.manifest.options.keep_query else urls.node(address)).encode())
        return None if value is None else int.from_bytes(value, "little")

    def num_aliases(self, id: int) -> int:
        return self.aliases.count(self._checked(id)) if self.aliases else 0

    def alias_rows(self, id: int, offset: int = 0, limit: int | None = None) -> list[Alias]:
        """A node's other addresses, in the order of URLs. There are `num_aliases(id)` rows."""
        return self.aliases.of_node(self._checked(id), window(offset, limit)) if self.aliases else []

    def num_anchors(self, id: int) -> int:
        return len(self.anchors[self._checked(id)])

    def node(self, id: int) -> Node:
        id = self._checked(id)
        title, fetched, merged, status, seed, thai_share, topic = "", False, 0, None, False, None, None
        if (row := find_row(self.captured, id)) is not None:
            title = self.titles[row]
            _, _, _, merged, share, status, fetched, seed = self.captures[row].item()
            status = None if status >= LISTED else status
            thai_share = round(share, 4) if fetched and status else None
            if self.relevance is not None and not isnan(relevance := self.relevance.item(row)):
                topic = round(relevance, 4)
        degrees = self.in_degree(id), self.forward.degree(id), self.linking_domains.item(id)
        url, score = self.urls[id], self.scores.item(id)
        return Node(
            id,
            url,
            title,
            score,
            *degrees,
            fetched,
            merged,
            status,
            seed,
            thai_share,
            topic,
            self._confirmed(id),
        )

    def flagged(self, flags: Sequence[Flag], first: int, stop: int) -> Array:
        captured = self._captured
        rows = slice(*captured.searchsorted(np.array([first, stop], np.uint32)))
        ids: Array = captured[rows][
            np.all([self.captures["seed" if flag == "seed" else "fetched"][rows] for flag in flags], axis=0)
        ]
        return ids

    def answered(self, statuses: Sequence[int]) -> Array:
        """The ids of the nodes that have one of some HTTP statuses."""
        ids: Array = self._captured[np.isin(self.captures["status"], statuses)]
        return ids

    def record(self, id: int) -> tuple[str, int] | None:
        """The input file (relative to the workspace, if inside it) and offset of a node's capture."""
        if (row := find_row(self.captured, self._checked(id))) is None:
            return None
        capture = self.captures[row]
        return self.inputs[capture["input"]].path, int(capture["offset"])

    def date(self, id: int) -> int | None:
        """When the capture that `record` names was made, in seconds since 1970."""
        row = find_row(self.captured, self._checked(id))
        return None if row is None else int(self.captures[row]["date"])

    @property
    def workspace(self) -> Path:
        """Where the relative paths among `inputs` start."""
        return self.folder.parent.parent

    @cached_property
    def inputs(self) -> list[Input]:
        return msgspec.json.decode((self.folder / "inputs.json").read_bytes(), type=list[Input])

    @cached_property
    def seeds(self) -> list[str]:
        """The seeds of its crawl as they were given, whether or not they gave a page. Format 1 has none."""
        return [seed.url for seed in self.judged_seeds]

    @property
    def judged_seeds(self) -> list[Seed]:
        return self._read_seeds()

    def link(self, source: int, target: int) -> Link:
        label = self.labels[target].item(self.transpose.position(target, source))
        text = self.texts[self.anchors.offsets[target] + (label >> 1) - 1] if label > 1 else ""
        return Link(
            target,
            self.urls[target],
            self.scores.item(target),
            text,
            bool(label & 1),
            self._confirmed(source),
        )

    def outlink_rows(self, id: int, offset: int = 0, limit: int | None = None) -> list[Link]:
        id = self._checked(id)
        positions = range(self.forward.degree(id))[window(offset, limit)]
        return [
            self.link(id, target) for target in self.forward.take(id, np.array(positions, np.int64)).tolist()
        ]

    def backlink_rows(
        self, id: int, offset: int = 0, limit: int | None = None, among: Array | None = None
    ) -> list[Link]:
        id = self._checked(id)
        sources, positions = self._ranked_backlinks(id, offset, limit, among)
        labels = self.labels[id].take(positions).tolist()
        before = self.anchors.offsets[id] - 1
        texts = {label: self.texts[before + (label >> 1)] if label > 1 else "" for label in set(labels)}
        # The hottest loop of the API, so it cuts the URLs out itself.
        data, at = self.urls.data, self.urls.offsets
        # Every source of an edge has a capture.
        dates = map(_shown, self.confirmed[self._captured.searchsorted(sources.astype(np.uint32))].tolist())
        return [
            Link(
                source, data[at[source] : at[source + 1]].decode(), score, texts[label], label & 1 == 1, date
            )
            for source, score, label, date in zip(
                sources.tolist(), self.scores.take(sources).tolist(), labels, dates, strict=True
            )
        ]

    def anchor_rows(self, id: int, offset: int = 0, limit: int | None = None) -> list[Anchor]:
        """The non-empty texts of the edges into a node, commonest first. There are `num_anchors(id)` rows."""
        id = self._checked(id)
        counts = self.anchors[id][window(offset, limit)].tolist()
        first = self.anchors.offsets[id] + offset
        return [Anchor(self.texts[row], *pair) for row, pair in enumerate(counts, first)]

    def _confirmed(self, id: int) -> str | None:
        row = find_row(self.captured, id)
        return None if row is None else _shown(self.confirmed.item(row))


def open_url_database(snapshot: Path) -> Any:
    ids = db.DB()
    ids.set_cachesize(0, 16 << 20)  # For the inner pages of the tree.
    try:
        ids.open(str(snapshot / "urls.db"), dbtype=db.DB_BTREE, flags=db.DB_RDONLY | db.DB_THREAD)
    except db.DBError as error:
        raise FormatError(f"{snapshot / 'urls.db'} is unreadable ({error}); run `yongyai build`") from None
    return ids


@lru_cache(maxsize=1 << 14)
def _shown(date: int) -> str | None:
    return None if date == NO_DATE else moment(date)
