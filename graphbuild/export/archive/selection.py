"""The captures and visits that a snapshot was built from, read again from its inputs."""

import os
import time
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from crawler.common import urls
from crawler.common.errors import NotFoundError, YongyaiError
from crawler.common.patterns import any_covers
from crawler.journal import Forgot, Journal
from crawler.storage import repository
from crawler.storage.capture import Capture
from crawler.storage.visits import Visit
from graphbuild import readers
from graphbuild.export.archive.part import Part
from graphbuild.readers.inputs import spelled
from graphbuild.snapshot.graph import Graph
from graphbuild.storage import history
from graphbuild.storage.counting import true_dates

_HELD_BYTES = 16 << 20  # A file with more text than this is read twice.
_ITEM_BYTES = 500  # Besides its body.
_MAX_REMARKS = 100
_ROW = [("confirmed", "<i8"), ("in_order", "?"), ("offset", "<u4"), ("input", "u1")]


class _Stored(NamedTuple):
    item: Capture | Visit
    in_order: bool
    added: int  # When `add` brought it, or 0.
    offset: int


class Selection:
    """What lies in a part of the web, and is not forgotten, in the order of the inputs."""

    def __init__(self, graph: Graph, part: Part) -> None:
        self._graph, self._part, self._workspace = graph, part, graph.workspace.resolve()
        self._sizes = {self._workspace / file.path: file.size for file in graph.inputs}
        journal = Journal(self._workspace)
        self._forgotten = journal.forgotten
        self._ever_forgotten = [event.pattern for event in journal.events if isinstance(event, Forgot)]
        self._created = datetime.fromisoformat(graph.manifest.created).timestamp()
        self.left_out: Counter[str] = Counter()
        self.remarks: list[str] = []
        self.is_behind = any(path not in self._sizes for path in repository.site_files(self._workspace))

    def reads(self, path: Path) -> bool:
        """Tell whether a file is an input, or would become one."""
        return path in self._sizes or path.is_relative_to(self._workspace / "repository")

    def items(self, progress: Callable[[float], None]) -> Iterator[Capture | Visit]:
        """Raise NotFoundError at the end if there was no capture, or a pattern matched nothing."""
        wanted = {path: size for path, size in self._sizes.items() if self._is_wanted(path)}
        done, total, has_captures = 0, max(sum(wanted.values()), 1), False
        for path, size in wanted.items():
            for item, offset in self._of_file(path, size):
                if any_covers(self._forgotten, item.url):
                    self.left_out["forgotten"] += isinstance(item, Capture)
                elif self._part.covers(item.url):
                    has_captures = has_captures or isinstance(item, Capture)
                    yield item
                progress((done + min(offset, size)) / total)
            done += size
        if not has_captures and self.left_out["link_lists"] == len(self._sizes):
            raise NotFoundError(
                f"graph {self._graph.name} was built from link lists, which hold no pages; "
                "choose another format"
            )
        self._part.check_matched()
        if not has_captures:
            raise NotFoundError(
                f"the inputs of graph {self._graph.name} hold no page now; run `yongyai build`"
            )

    def _is_wanted(self, path: Path) -> bool:
        site = repository.site_of(self._workspace, path)
        host = site and urls.host(f"http://{site}/")
        if host and not self._part.touches(host):
            return False
        if path.is_file() and os.access(path, os.R_OK):
            return True
        may_be_forgotten = any(not host or pattern.touches(host) for pattern in self._ever_forgotten)
        if may_be_forgotten and path.is_relative_to(self._workspace / "repository") and not path.exists():
            return False
        raise NotFoundError(
            f"{spelled(path)}, from which graph {self._graph.name} was built, is missing or cannot be read; "
            "put it back, or run `yongyai build`"
        )

    def _of_file(self, path: Path, size: int) -> Iterator[tuple[Capture | Visit, int]]:
        """Yield each item with its offset, under the date that a build gives it."""
        before, as_of = path.stat(), self._graph.manifest.options.period[1]
        is_site_file = "repository" in path.parts[-4:-1]
        is_rewritten = is_site_file and size != before.st_size and readers.boundary(path, size) != size
        if before.st_size != size and not is_site_file:
            self._remark(f"{spelled(path)} has changed since the build")
        is_ours = path.is_relative_to(self._workspace / "repository")
        self.is_behind |= is_ours and before.st_size > size and not is_rewritten
        end = before.st_size if is_rewritten else size

        dates, held = _survey(self._read(path, end, is_first=True))
        stored = self._read(path, end, is_first=False) if held is None else held
        for (item, _, added, offset), date in zip(stored, dates, strict=False):
            # What a fast clock has dated in the future may have been stored at any time.
            if is_rewritten and self._created < (added or date) <= time.time():
                self.is_behind |= is_ours
            elif date <= as_of:
                yield (item if date == item.date else _redated(item, date)), offset
        if not (path.exists() and os.path.samestat(before, path.stat())):
            raise YongyaiError(f"{spelled(path)} was written anew during the export; run the same command")

    def _read(self, path: Path, end: int, *, is_first: bool) -> Iterator[_Stored]:
        def leave_out(reason: str, remark: str = "", times: int = 1) -> None:
            if is_first:
                self.left_out[reason] += times
                self._remark(remark)

        for found in readers.read(path, 0, end):
            match found:
                case readers.Record(record) if address := urls.address(record.url):
                    record.url, added = address, record.note("Added") or ""
                    added_at = int(added) if added.isdecimal() and len(added) < 20 else 0
                    for item, standing in history.unpacked(record):
                        yield _Stored(item, standing.in_order, added_at, found.offset)
                case readers.Record():
                    leave_out("bad_record_urls")
                case readers.Links():
                    leave_out("link_lists", f"{spelled(path)} is a link list, which holds no pages")
                    return
                case readers.Damage():
                    leave_out("damaged_records", str(found))
                case readers.Skipped(reason, times, note) if reason != "cut_pages":
                    leave_out(reason, note and f"{spelled(path)}: {note}", times)

    def _remark(self, text: str) -> None:
        if text and len(self.remarks) < _MAX_REMARKS:
            self.remarks.append(text)


def _survey(items: Iterable[_Stored]) -> tuple[Iterable[int], list[_Stored] | None]:
    """Return the true dates of one file's items, and the items too if they are few enough to hold.

    A build mends the dates of a wrong clock by their order in a file, which an export does not keep apart.
    """
    addresses, dates, in_order = array("q"), array("q"), array("b")
    held: list[_Stored] = []
    held_bytes = 0
    for stored in items:
        addresses.append(hash(stored.item.url))
        dates.append(stored.item.date)
        in_order.append(stored.in_order)
        held_bytes += _ITEM_BYTES + (len(stored.item.body) if isinstance(stored.item, Capture) else 0)
        if held_bytes <= _HELD_BYTES:
            held.append(stored)
    rows = np.zeros(len(dates), _ROW)
    rows["confirmed"], rows["in_order"], rows["offset"] = dates, in_order, np.arange(len(rows))
    return map(int, true_dates(np.asarray(addresses), rows)), held if held_bytes <= _HELD_BYTES else None


def _redated(item: Capture | Visit, date: int) -> Capture | Visit:
    if isinstance(item, Capture):
        item.add_note("Clock", item.date)
    return msgspec.structs.replace(item, date=date)
