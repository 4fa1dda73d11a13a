"""What `forget` and `compact` take out of a site's file."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from crawler.common import urls
from crawler.common.patterns import Pattern
from crawler.storage import repository, webbase
from crawler.storage.capture import Capture
from crawler.storage.precedence import INCONCLUSIVE
from crawler.storage.visits import Kind, Visit
from graphbuild.storage import history
from graphbuild.storage.counting import RowKind, Standing
from graphbuild.storage.history import Event
from graphbuild.upkeep.packing import Item, rewrite

Moment = tuple[str, int]  # A node's URL, and the date of its capture.

_VISIT_BYTES = 16  # About what one takes, compressed.


class Share(NamedTuple):
    """The part of a file that a pattern covers."""

    path: Path
    pages: set[str]
    captures: int
    is_whole: bool  # So the file goes, with whatever cannot be read of it.


class Saving(NamedTuple):
    repeated: int = 0  # Captures.
    old: int = 0
    bytes: int = 0
    is_damaged: bool = False


def shares_of(workspace: Path, pattern: Pattern) -> Iterator[Share]:
    for path in repository.site_files(workspace):
        site = repository.site_of(workspace, path)  # A file that someone else put there may hold any site.
        if site and not pattern.touches(urls.host(f"http://{site}/")):
            continue
        covered = (item for item, _ in _items(path) if _covers(pattern, item.url))
        kinds = Counter((item.url, isinstance(item, Capture) and item.role == "page") for item in covered)
        captures = {url: count for (url, is_page), count in kinds.items() if is_page}
        if (is_whole := bool(site) and pattern.prefix == "/") or kinds:
            yield Share(path, set(captures), sum(captures.values()), is_whole)


def remove(share: Share, pattern: Pattern) -> None:
    items = () if share.is_whole else _items(share.path)
    rewrite(share.path, (item for item in items if not _covers(pattern, item[0].url)))


def compact_all(files: list[tuple[Path, set[Moment] | None]], *, for_real: bool) -> list[Saving]:
    return [_compact(path, pinned, for_real=for_real) for path, pinned in files]


def _compact(path: Path, pinned: set[Moment] | None, *, for_real: bool) -> Saving:
    """Store each repeated answer as a visit. With `pinned`, drop all that neither counts nor is pinned."""
    sizes: dict[int, int] = {}
    events: list[Event] = []
    for record in webbase.read(path):
        if isinstance(record, webbase.Damage):
            return Saving(is_damaged=True)  # Writing it anew would lose what someone might still read.
        sizes[record.offset] = record.end - record.offset
        events += history.events_of([record])
    kept = set(range(len(events))) if pinned is None else _needed(events, pinned)
    repeats = _repeats(path, kept)
    old = [event for place, event in enumerate(events) if place not in kept]
    old_bytes = sum(sizes[event.offset] if event.is_capture else _VISIT_BYTES for event in old)
    repeated_bytes = sum(sizes[events[place].offset] - _VISIT_BYTES for place in repeats)
    if for_real and (repeats or old):
        items = enumerate(_items(path))
        rewrite(path, ((repeats.get(place, item), added) for place, (item, added) in items if place in kept))
    return Saving(len(repeats), sum(event.is_capture for event in old), old_bytes + repeated_bytes)


def _covers(pattern: Pattern, url: str) -> bool:
    address = urls.address(url)
    return address is not None and pattern.covers(address)


def _items(path: Path) -> Iterator[Item]:
    for record in repository.records(path):
        added = record.capture.note("Added")
        yield from ((item, added) for item, _ in history.unpacked(record.capture))


def _repeats(path: Path, kept: set[int]) -> dict[int, Visit]:
    """By their places among a file's items, the captures that only repeat the last one of their URL."""
    repeats: dict[int, Visit] = {}
    last: dict[str, Capture] = {}
    digests: dict[str, int] = {}
    for place, (item, _) in enumerate(_items(path)):
        if place not in kept:
            continue
        if isinstance(item, Visit):
            if item.kind in (Kind.VOID, Kind.FORBIDDEN):
                last.pop(item.url, None)
            continue
        earlier = last.get(item.url)
        is_comparable = earlier and earlier.date <= item.date and not item.says_more_than(earlier)
        if is_comparable and (item.status == 304 or item.digest == digests[item.url]):
            repeats[place] = Visit(item.url, item.date, Kind.SAME, digests[item.url])
        elif item.status not in INCONCLUSIVE and item.role != "robots":
            digests[item.url], last[item.url] = item.digest, item
            item.body = b""
    return repeats


def _needed(events: list[Event], pinned: set[Moment]) -> set[int]:
    """The places of the events without which a build, or a snapshot's pages, would come out otherwise."""
    answers = [event for event in events if event.standing.kind <= RowKind.VOID]
    counting = {event.url: event for event in history.counting(answers)}
    by_url: dict[str, list[int]] = defaultdict(list)
    for place, event in enumerate(events):
        by_url[event.url].append(place)
    needed: set[int] = set()
    for url, places in by_url.items():
        own = {place: events[place] for place in places}
        wanted = {
            at for at, event in own.items() if {(url, event.date), (urls.node(url), event.date)} & pinned
        }
        if best := counting.get(url):
            latest = max(at for at, event in own.items() if _confirms(event.standing, best.standing))
            wanted |= {at for at, event in own.items() if event is best or at >= latest}
        digests = {own[at].standing.digest for at in wanted}
        # A visit is of no use without the capture that it names, nor a stand-in without its being void.
        firsts = {event.standing.digest: at for at, event in reversed(own.items()) if event.is_capture}
        named = {own[at].standing.digest for at in wanted if own[at].standing.kind == RowKind.SAME}
        needed |= wanted | {firsts[digest] for digest in named & firsts.keys()}
        needed |= {
            at for at, e in own.items() if e.standing.kind == RowKind.VOID and e.standing.digest in digests
        }
    return needed


def _confirms(standing: Standing, counting: Standing) -> bool:
    return standing.kind <= RowKind.SAME and standing.digest == counting.digest
