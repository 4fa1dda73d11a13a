"""Copying the captures of other workspaces and archives into a repository."""

import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from crawler.aliases.spelling import digest
from crawler.common import urls
from crawler.common.files import sync
from crawler.common.patterns import Pattern, any_covers
from crawler.storage import repository
from crawler.storage.capture import Capture
from crawler.storage.visits import Visit
from graphbuild import readers
from graphbuild.readers.http_message import supply_head
from graphbuild.readers.inputs import Span, spelled
from graphbuild.storage import history
from graphbuild.storage.counting import RowKind, Standing
from graphbuild.upkeep.packing import Packer

_HELD_BYTES = 32 << 20


class _SiteFile:
    def __init__(self, path: Path) -> None:
        self.packer, self.records = Packer(), 0
        self.keys: set[int] = set()
        self.length = path.stat().st_size if path.exists() else 0
        for record in repository.records(path):
            self.records += 1
            self.keys.update(_key(*each) for each in history.unpacked(record.capture))


class Adder:
    """What a site's file holds already is passed over, so the work can be stopped and begun again."""

    def __init__(self, workspace: Path, forgotten: list[Pattern]) -> None:
        self._workspace, self._forgotten, self._now = workspace, forgotten, str(int(time.time()))
        self._sites: dict[str, _SiteFile] = {}
        self._unwritten: set[str] = set()
        self._held_bytes = 0
        self.grown_sites: set[str] = set()
        self.captures = 0
        self.left_out: Counter[str] = Counter()
        self.remarks: list[str] = []  # On files that are damaged, or of no use.

    def add(self, files: list[Span], progress: Callable[[int, int], None]) -> None:
        done, total = 0, sum(file.end for file in files)
        for file in files:
            self._add_file(file, lambda offset, done=done: progress(done + offset, total))  # type: ignore[misc]
            done += file.end
        self._write()
        for site in self.grown_sites:
            sync(repository.site_path(self._workspace, site))

    def _add_file(self, file: Span, progress: Callable[[int], None]) -> None:
        for item in readers.read(*file):
            match item:
                case readers.Record():
                    self._add_record(item.capture)
                    progress(item.offset)
                case readers.Links():
                    self.left_out["link_lists"] += 1
                    self.remarks.append(
                        f"{spelled(file.path)} is a link list, which only `yongyai build` reads"
                    )
                    return
                case readers.Damage():
                    self.left_out["damaged_records"] += 1
                    self.remarks.append(str(item))
                case readers.Skipped(reason, times, note):
                    self.left_out[reason] += times
                    self.remarks += [f"{spelled(file.path)}: {note}"] if note else []

    def _add_record(self, record: Capture) -> None:
        if record.role == "robots":  # The rules that count are those that we are given.
            self.left_out["robots_txt"] += 1
            return
        if (address := urls.address(record.url)) is None:
            self.left_out["bad_record_urls"] += 1
            return
        record.url, name = address, urls.site(address)
        self._mark(record)
        if name not in self._sites:
            self._sites[name] = _SiteFile(repository.site_path(self._workspace, name))
        site = self._sites[name]
        for item, standing in history.unpacked(record):
            is_capture = isinstance(item, Capture)
            if any_covers(self._forgotten, item.url):
                self.left_out["forgotten"] += is_capture
            elif (key := _key(item, standing)) in site.keys:
                self.left_out["there_already"] += is_capture
            else:
                site.keys.add(key)
                site.packer.put(item, self._now)
                self._unwritten.add(name)
                self.captures += is_capture
        self._held_bytes += len(record.head) + len(record.body)
        if self._held_bytes > _HELD_BYTES:
            self._write()

    def _mark(self, record: Capture) -> None:
        supply_head(record)
        if record.note("Added") is None:
            record.add_note("Added", self._now)

    def _write(self) -> None:
        for name in sorted(self._unwritten):
            site = self._sites[name]
            packed = site.packer.take(is_last=True)
            offsets = repository.append_to(self._workspace, name, site.length, site.records, packed)
            site.length, site.records = offsets[-1], site.records + len(packed)
        self.grown_sites |= self._unwritten
        self._unwritten, self._held_bytes = set(), 0


def _key(item: Capture | Visit, standing: Standing) -> int:
    """A repeated answer has one key, whether it is stored whole or as a visit."""
    kind = max(standing.kind, RowKind.SAME)
    return digest(f"{item.url} {item.date} {kind:d} {standing.digest}")
