"""Reading again the captures from which a snapshot was built."""

from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import takewhile
from typing import NamedTuple

from crawler.common import urls
from crawler.storage import repository
from crawler.storage.capture import PERMANENT_REDIRECTS, Capture
from graphbuild import readers
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.manifest import Input
from graphbuild.storage import history

SEARCH_BYTES = 256 << 20
_RECORD_BYTES = 2048  # What a record costs to read, besides its body.


class Place(NamedTuple):
    date: int
    file: Input
    offset: int


class MovedCaptures:
    """Finds a snapshot's captures in a file that `compact` or `forget` has written anew."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._places = lru_cache(maxsize=8)(partial(_survey, graph))  # A cycle would keep the graph open.

    def find(self, path: str, url: str, date: int) -> Capture | None:
        """`url` is that of a node, and `path` that of an input."""
        if not path.startswith("repository/"):
            return None
        for address, offset in self._places(path).get((url, date), ()):
            if capture := repository.capture_at(self._graph.workspace, address, offset):
                capture.date = date  # A repeated answer is stored once, under the date of the first.
                return capture
        return None


def _survey(graph: Graph, path: str) -> dict[tuple[str, int], list[tuple[str, int]]]:
    events = history.events_of(repository.records(graph.workspace / path))
    by_node: dict[tuple[str, int], list[tuple[str, int]]] = {}
    for (address, date), offset in sorted(history.places(events).items()):
        url = address if graph.manifest.options.keep_query else urls.node(address)
        by_node.setdefault((url, date), []).append((address, offset))
    return by_node


class Archive:
    """A snapshot points to one capture of each node. Those that differ in their query are searched for.

    Searches read SEARCH_BYTES in all. After that they find nothing, and `exhausted` is true.
    """

    def __init__(self, graph: Graph) -> None:
        repository.check_format(graph.workspace)
        self._graph = graph
        self._inputs = {file.path: file for file in graph.inputs}
        self._latest = graph.manifest.options.period[1]
        self._searched: set[Input] = set()
        self._places: dict[str, dict[str, Place]] = {}  # By node and address.
        self._budget = SEARCH_BYTES
        self._moved = MovedCaptures(graph)

    @property
    def exhausted(self) -> bool:
        return self._budget <= 0

    def captures(self, id: int) -> Iterator[Capture]:
        """The capture that describes a node, and then its others in address order."""
        if first := self._first(id):
            yield first
            for address, place in sorted(self._others(id).items()):
                if address != first.url and not self.exhausted and (other := self._at(place, address)):
                    self._budget -= len(other.body)
                    yield other

    def credited(self, address: str) -> int | None:
        """The node for which a link counts. Without aliases, that at the end of any permanent redirects."""
        if self._graph.manifest.has_aliases:
            return self._graph.node_of(address)
        chain = [address]
        while (capture := self.of_address(chain[-1])) and capture.status in PERMANENT_REDIRECTS:
            if (following := capture.location) is None:
                break
            if following in chain:
                return self._graph.named(address)
            chain.append(following)
        return self._graph.named(chain[-1])

    def of_address(self, address: str) -> Capture | None:
        """The capture of an address, query and all."""
        if (id := self._graph.named(address)) is None or (first := self._first(id)) is None:
            return None
        if first.url == address:
            return first
        place = self._others(id).get(address)
        return self._at(place, address) if place else None

    def _first(self, id: int) -> Capture | None:
        record, date = self._graph.record(id), self._graph.date(id)
        if record is None or date is None:
            return None
        file, url = self._inputs[record[0]], self._graph.url(id)
        return self._at(Place(date, file, record[1]), url) or self._moved.find(file.path, url, date)

    def _at(self, place: Place, url: str) -> Capture | None:
        """The capture of an address or a node. In a file gzipped whole, all records have one offset."""
        date, file, offset = place
        for record in self._read(file, offset):
            at, capture = record.offset, record.capture
            if capture.date == date and url in (capture.url, urls.node(capture.url)):
                return capture
            if at != offset or not self._spend(capture):
                break
        return None

    def _others(self, id: int) -> dict[str, Place]:
        record = self._graph.record(id)
        if record is None or self._graph.manifest.options.keep_query:
            return {}
        # The repository has a site in one file. Other inputs may have it anywhere.
        foreign = (file for path, file in self._inputs.items() if not path.startswith("repository/"))
        for file in (self._inputs[record[0]], *foreign):
            if file not in self._searched and not self.exhausted:
                self._search(file)
        return self._places.get(self._graph.url(id), {})

    def _search(self, file: Input) -> None:
        self._searched.add(file)
        records = takewhile(lambda record: self._spend(record.capture), self._read(file, 0))
        events = [event for event in history.events_of(records) if event.date <= self._latest]
        for event in history.counting(events):
            places = self._places.setdefault(urls.node(event.url), {})
            if event.is_capture and (event.url not in places or event.date >= places[event.url].date):
                places[event.url] = Place(event.date, file, event.offset)

    def _spend(self, capture: Capture) -> bool:
        self._budget -= len(capture.body) + _RECORD_BYTES
        return not self.exhausted

    def _read(self, file: Input, start: int) -> Iterator[readers.Record]:
        path = self._graph.workspace / file.path
        for item in readers.read(path, start, file.size) if path.is_file() else ():
            if isinstance(item, readers.Links):
                break
            if isinstance(item, readers.Record) and (address := urls.address(item.capture.url)):
                item.capture.url = address
                yield item
