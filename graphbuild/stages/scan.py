"""The map: batches of records become small tables. This is the only stage that runs Python for each link.

A table depends on its records alone, not on the build's options or on other inputs. It is one bundle:

    keys, texts                      the distinct addresses (as sort keys) and anchors
    captures, titles, source, degree for each record: what is known of it, its address, how many links it has
    target, text, nofollow           for each link, record by record
"""

from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crawler import urls, webbase
from crawler.page import Page, parse
from crawler.workers import OverLimitError
from graphbuild.columns import CAPTURE
from graphbuild.inputs import Batch, spelled
from graphbuild.manifest import Damaged
from graphbuild.stages import bundles
from graphbuild.stages.arrays import string_array
from graphbuild.stages.job import Job

MAX_DAMAGE_LISTED = 100

# Weights in bytes. A task holds a few copies of each string.
LINK_WEIGHT = 100
STRING_WEIGHT = 50
STRING_COPIES = 3


class Table(NamedTuple):
    path: Path
    first_input: int  # What the table's captures call input 0.
    weight: int


@dataclass
class Scanned:
    tables: list[Table] = field(default_factory=list)
    records: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    damage: list[Damaged] = field(default_factory=list)

    def add(self, other: "Scanned") -> None:
        self.tables += other.tables
        self.records += other.records
        self.dropped.update(other.dropped)
        self.damage += other.damage[: MAX_DAMAGE_LISTED - len(self.damage)]


def scan(job: Job, index: int, batch: Batch) -> Scanned:
    """Parse a batch into one table, or into several if it would outweigh a partition."""
    scanned, rows = Scanned(), _Rows()

    def flush() -> None:
        path = job.path(f"table-{index}", len(scanned.tables))
        bundles.write(path, [rows.arrays()])
        scanned.tables.append(Table(path, batch.first_input, rows.weight))

    for number, span in enumerate(batch.spans):
        for record in webbase.read(*span):
            if isinstance(record, webbase.Damage):
                damaged = Damaged(spelled(record.path), record.offset, record.reason)
                scanned.add(Scanned(dropped=Counter(damaged_records=1), damage=[damaged]))
                continue
            scanned.records += 1
            if (page := _read(record, scanned.dropped)) is not None:
                rows.add(number, record, page)
            if rows.weight >= job.partition_weight:
                flush()
                rows = _Rows()
    if rows.weight:
        flush()
    return scanned


def _read(record: webbase.Record, dropped: Counter[str]) -> Page | None:
    """Make a capture's URL canonical and parse it. None if it is no part of the graph."""
    capture = record.capture
    if capture.role != "page":
        dropped["robots_and_sitemaps"] += 1
        return None
    if (address := urls.address(capture.url)) is None:
        dropped["bad_record_urls"] += 1
        return None
    capture.url = address
    try:
        page = parse(capture)
    except OverLimitError:
        dropped["unparsable_pages"] += 1
        return Page()
    dropped["bad_links"] += page.bad_links
    dropped["cut_texts"] += page.cut_texts
    return page


class _Rows:
    """A table in the making."""

    def __init__(self) -> None:
        self.weight = 0
        self._addresses: dict[str, int] = defaultdict(count().__next__)
        self._texts: dict[str, int] = defaultdict(count().__next__)
        self._captures: list[tuple[int, int, int, int, float, int, bool, bool]] = []
        self._titles: list[str] = []
        self._source, self._degree, self._target, self._text = (array("I") for _ in range(4))
        self._nofollow = bytearray()

    def add(self, input: int, record: webbase.Record, page: Page) -> None:
        capture, links = record.capture, page.links
        pages = int(capture.ok and capture.is_html)
        seed = capture.note("Depth") == "0"
        self._captures.append(
            (capture.date, record.offset, input, pages, page.thai_share, capture.status, capture.ok, seed)
        )
        self._titles.append(page.title)
        known_addresses, known_texts = len(self._addresses), len(self._texts)
        self._source.append(self._addresses[capture.url])
        self._degree.append(len(links))
        self._target.extend(map(self._addresses.__getitem__, links))
        self._text.extend(map(self._texts.__getitem__, links.values()))
        self._nofollow.extend(map(page.nofollow.__contains__, links) if page.nofollow else bytes(len(links)))
        self.weight += (
            LINK_WEIGHT * (len(links) + 1)
            + STRING_COPIES * len(page.title.encode())
            + _added_weight(self._addresses, known_addresses)
            + _added_weight(self._texts, known_texts)
        )

    def arrays(self) -> bundles.Arrays:
        return {
            "keys": string_array(list(map(urls.sort_key, self._addresses))),
            "texts": string_array(list(self._texts)),
            "captures": np.array(self._captures, CAPTURE),
            "titles": string_array(self._titles),
            "source": np.asarray(self._source),
            "degree": np.asarray(self._degree),
            "target": np.asarray(self._target),
            "text": np.asarray(self._text),
            "nofollow": np.frombuffer(self._nofollow, bool),
        }


def _added_weight(strings: dict[str, int], known: int) -> int:
    """The weight of the strings after the first `known`."""
    added = len(strings) - known
    return STRING_WEIGHT * added + STRING_COPIES * len("".join(islice(reversed(strings), added)).encode())
