"""The map: batches of records become small tables. This is the only stage that runs Python for each link.

A table depends on its records alone, not on the build's options or on other inputs. It is one bundle:

    keys, texts                      the distinct addresses (as sort keys) and anchors
    captures, titles, source, degree for each record: what is known of it, its address, how many links it has
    target, text, nofollow           for each link, record by record
    pointers                         for each redirect, wrapper and canonical link
"""

from array import array
from collections import Counter, defaultdict
from itertools import chain, count, islice
from math import nan

import numpy as np

from crawler.aliases.comparison import Fingerprint
from crawler.aliases.detours import unwrap, unwrapped
from crawler.aliases.spelling import digest, spell
from crawler.common import urls
from crawler.common.patterns import Pattern, any_covers
from crawler.common.workers import OverLimitError
from crawler.parse.page import Page, parse
from crawler.storage import visits
from crawler.storage.capture import NO_DATE, Capture
from crawler.storage.visits import Visit
from graphbuild import readers
from graphbuild.readers.inputs import Span, spelled
from graphbuild.snapshot.manifest import Damaged
from graphbuild.stages.cache import Cache, ParsedBatch, Source, StoredTable, checksum, parser_version
from graphbuild.stages.pointers import POINTER, Pointer, pointer_of
from graphbuild.storage.columns import LISTED, SCORED_CAPTURE, UNREACHED, AliasReason
from graphbuild.storage.counting import RowKind, Standing, standing_of, standing_of_visit
from graphbuild.tasks import bundles
from graphbuild.tasks.arrays import string_array

MAX_DAMAGE_LISTED = 100

# Weights in bytes. A task holds a few copies of each string.
LINK_WEIGHT = 100
STRING_WEIGHT = 50
STRING_COPIES = 3

_NO_PAGE = 0, 0, *Fingerprint(), False, 0  # The fields from `stem` on, for a row without a page.


def scan(
    cache: Cache, table_weight: int, forgotten: list[Pattern], build: str, index: int, batch: list[Span]
) -> ParsedBatch:
    """Parse a batch into a cache entry: one table, or several if one would be heavier than `table_weight`."""
    sources = [Source(cache.spell(span.path), span.start, span.end, checksum(*span)) for span in batch]
    entry = ParsedBatch(f"{build}-{index}", parser_version(), sources)
    dropped: Counter[str] = Counter()
    rows = TableBuilder()

    def flush(number: int) -> TableBuilder:
        path = cache.table_path(entry, len(entry.tables))
        bundles.write(path, [rows.arrays()])
        entry.tables.append(StoredTable(checksum(path), rows.weight, number, bool(rows.listed)))
        return TableBuilder()

    for number, span in enumerate(batch):
        for item in readers.read(*span):
            match item:
                case readers.Record(capture) if capture.role == visits.ROLE:
                    for visit in visits.listed_in(capture):
                        if not any_covers(forgotten, visit.url):
                            rows.add_visit(number, item, visit)
                case readers.Record():
                    entry.records += 1
                    if (page := _read(item, forgotten, dropped)) is not None:
                        rows.add(number, item, page)
                case readers.Links():
                    entry.records += item.rows
                    rows = flush(number) if rows.weight and not rows.listed else rows
                    for source in [
                        each for each in item.by_source if forgotten and any_covers(forgotten, each)
                    ]:
                        dropped["forgotten"] += len(item.by_source.pop(source))
                    rows.add_listed(number, item.by_source)
                case readers.Damage():
                    dropped["damaged_records"] += 1
                    entry.damage.append(Damaged(spelled(span.path), item.offset, item.reason))
                case readers.Skipped(reason, times, note):
                    dropped[reason] += times
                    entry.damage += [Damaged(spelled(span.path), None, note)] if note else []
            del entry.damage[MAX_DAMAGE_LISTED:]
            if rows.weight >= table_weight:
                rows = flush(number)
        # The order of link lists decides anchors, so each has tables of its own.
        if rows.listed or (rows.weight and span is batch[-1]):
            rows = flush(number)
    entry.dropped = dict(dropped)
    cache.save(entry)
    return entry


def _read(record: readers.Record, forgotten: list[Pattern], dropped: Counter[str]) -> Page | None:
    """Make a capture's URL canonical and parse it. None if it is no part of the graph."""
    capture = record.capture
    if capture.role != "page":
        dropped["robots_and_sitemaps"] += 1
        return None
    if (address := urls.address(capture.url)) is None:
        dropped["bad_record_urls"] += 1
        return None
    if any_covers(forgotten, address):
        dropped["forgotten"] += 1
        return None
    capture.url = address
    try:
        page = parse(capture)
    except OverLimitError:
        dropped["unparsable_pages"] += 1
        return Page()
    except Exception as error:  # One page must not stop every build.
        dropped[f"unreadable_pages ({type(error).__name__})"] += 1
        return Page()
    dropped["bad_links"] += page.bad_links
    dropped["cut_texts"] += page.cut_texts
    return page


def _relevance(capture: Capture) -> float:
    """What a focused crawl noted of a page. NaN if there is no note, or it is no number from 0 to 1."""
    try:
        relevance = float(capture.note("Topic") or nan)
    except ValueError:
        return nan
    return relevance if capture.ok and 0 <= relevance <= 1 else nan


def _fate(date: int, standing: Standing) -> tuple[int, ...]:
    """The fields from `last_date` to `in_order`, as they are until the address's other rows are known."""
    return date, standing.status, date, *standing[1:]


class TableBuilder:
    """A table in the making."""

    def __init__(self) -> None:
        self.weight = 0
        self._addresses: dict[str, int] = defaultdict(count().__next__)
        self._texts: dict[str, int] = defaultdict(count().__next__)
        self._captures: list[tuple[float, ...]] = []
        self._pointers: list[tuple[int, ...]] = []
        self._titles: list[str] = []
        self._source, self._degree, self._target, self._text = (array("I") for _ in range(4))
        self._nofollow = bytearray()
        self.listed: set[int] = set()  # The addresses that have a LISTED capture.

    def add(self, input: int, record: readers.Record, page: Page) -> None:
        capture, links = record.capture, page.links
        pages = int(capture.ok and capture.is_html)
        seed = capture.note("Depth") == "0"
        known = capture.date, record.offset, input, pages, page.thai_share, capture.status, capture.ok, seed
        fingerprint = page.fingerprint or Fingerprint()
        is_compared = (capture.ok or page.hop or fingerprint.content) and not unwrap(capture.url)
        compared = digest(spell(capture.url).stem) if is_compared else 0, page.hop, *fingerprint
        fate = _fate(capture.date, standing_of(capture))
        self._captures.append((*known, _relevance(capture), *fate, *compared, not page.index, page.snippet))
        self._titles.append(page.title)
        known_addresses, known_texts = len(self._addresses), len(self._texts)
        self._source.append(self._addresses[capture.url])
        self._degree.append(len(links))
        self._target.extend(map(self._addresses.__getitem__, links))
        self._text.extend(map(self._texts.__getitem__, links.values()))
        self._nofollow.extend(map(page.nofollow.__contains__, links) if page.nofollow else bytes(len(links)))
        if pointing := pointer_of(capture, page):
            target, pointer = pointing
            self._pointers.append(
                (self._source[-1], self._addresses[target], len(self._source) - 1, *pointer)
            )
        self.weight += (
            LINK_WEIGHT * (len(links) + 2)
            + STRING_COPIES * len(page.title.encode())
            + _added_weight(self._addresses, known_addresses)
            + _added_weight(self._texts, known_texts)
        )

    def add_visit(self, input: int, record: readers.Record, visit: Visit) -> None:
        self._add_bare(
            visit.url, (visit.date, record.offset, input), standing_of_visit(visit, record.capture)
        )

    def add_seed(self, url: str) -> None:
        self._add_bare(url, (NO_DATE, 0, 0), Standing(UNREACHED, RowKind.SEED))

    def _add_bare(self, url: str, place: tuple[int, int, int], standing: Standing) -> None:
        """Add a row without a page. Its `place` is its date, its offset and its input."""
        known, known_addresses = (
            (0, 0.0, standing.status, False, standing.kind == RowKind.SEED),
            len(self._addresses),
        )
        self._captures.append((*place, *known, nan, *_fate(place[0], standing), *_NO_PAGE))
        self._titles.append("")
        self._source.append(self._addresses[url])
        self._degree.append(0)
        self.weight += 2 * LINK_WEIGHT + _added_weight(self._addresses, known_addresses)

    def add_listed(self, input: int, by_source: dict[str, dict[str, str]]) -> None:
        """Give each source a LISTED capture, and each new target one without links: all count as fetched."""
        known_addresses, known_texts = len(self._addresses), len(self._texts)
        known_rows, known_links = len(self._source), len(self._target)
        self._source.extend(map(self._addresses.__getitem__, by_source))
        self._degree.extend(map(len, by_source.values()))
        self._target.extend(map(self._addresses.__getitem__, chain.from_iterable(by_source.values())))
        anchors = chain.from_iterable(targets.values() for targets in by_source.values())
        self._text.extend(map(self._texts.__getitem__, anchors))
        self.listed.update(self._source[known_rows:])
        only_targets = sorted(set(self._target[known_links:]) - self.listed)
        self.listed.update(only_targets)
        self._source.extend(only_targets)
        self._degree.extend([0] * len(only_targets))
        rows, links = len(self._source) - known_rows, len(self._target) - known_links
        known = NO_DATE, 0, input, 0, 0.0, LISTED, True, False
        self._captures += [(*known, nan, *_fate(NO_DATE, Standing(LISTED)), *_NO_PAGE)] * rows
        self._titles += [""] * rows
        self._nofollow += bytes(links)
        self.weight += (
            LINK_WEIGHT * (links + rows)
            + _added_weight(self._addresses, known_addresses)
            + _added_weight(self._texts, known_texts)
        )

    def arrays(self) -> bundles.Arrays:
        for wrapper in [address for address in self._addresses if "=http" in address]:
            if (target := unwrapped(wrapper)) != wrapper:
                ends = self._addresses[wrapper], self._addresses[target]
                self._pointers.append((*ends, 0, *Pointer(AliasReason.WRAPPER)))
        return {
            "keys": string_array(list(map(urls.sort_key, self._addresses))),
            "texts": string_array(list(self._texts)),
            "captures": np.array(self._captures, SCORED_CAPTURE),
            "titles": string_array(self._titles),
            "source": np.asarray(self._source),
            "degree": np.asarray(self._degree),
            "target": np.asarray(self._target),
            "text": np.asarray(self._text),
            "nofollow": np.frombuffer(self._nofollow, bool),
            "pointers": np.array(self._pointers, POINTER),
        }


def _added_weight(strings: dict[str, int], known: int) -> int:
    """The weight of the strings after the first `known`."""
    added = len(strings) - known
    return STRING_WEIGHT * added + STRING_COPIES * len("".join(islice(reversed(strings), added)).encode())
