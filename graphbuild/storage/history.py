"""All that one file holds of each address: where its captures lie, and which of them counts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from crawler.storage import visits
from crawler.storage.capture import Capture
from crawler.storage.visits import Visit
from crawler.storage.webbase import Record
from graphbuild.storage.counting import RowKind, Standing, rows_of, settle, standing_of, standing_of_visit


class Event(NamedTuple):
    """A capture without its content, or a visit."""

    url: str
    date: int
    standing: Standing
    offset: int  # Of its record.

    @property
    def is_capture(self) -> bool:
        return self.standing.kind <= RowKind.CUT


def unpacked(record: Capture) -> Iterator[tuple[Capture | Visit, Standing]]:
    """Yield the visits that a record lists, or else its capture."""
    if record.role == visits.ROLE:
        yield from ((visit, standing_of_visit(visit, record)) for visit in visits.listed_in(record))
    else:
        yield record, standing_of(record)


def events_of(records: Iterable[Record]) -> Iterator[Event]:
    for record in records:
        for item, standing in unpacked(record.capture):
            yield Event(item.url, item.date, standing, record.offset)


def counting(events: list[Event]) -> list[Event]:
    """Return the event that counts for each address. They must be in the order of their file."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    addresses = np.array([numbers[event.url] for event in events], np.uint32)
    rows = rows_of([event.date for event in events], [event.standing for event in events])
    return [events[row] for row in settle(addresses, rows).rows.tolist()]


def places(events: Iterable[Event]) -> dict[tuple[str, int], int]:
    """Return by address and date the offset at which the page or redirect of that moment is stored."""
    found: dict[tuple[str, int], int] = {}
    by_digest: dict[tuple[str, int], int] = {}
    for url, date, standing, offset in events:
        if standing.kind <= RowKind.CUT and standing.status < 400 and standing.status != 304:
            found[url, date] = by_digest[url, standing.digest] = offset
        elif standing.kind == RowKind.SAME and (url, standing.digest) in by_digest:
            found[url, date] = by_digest[url, standing.digest]
    return found
