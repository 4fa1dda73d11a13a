"""Telling a page that has changed from one that only stands in for it, as a maintenance page does.

The first such answer of a site may look like any other change. So each change is taken at first, and is
undone if its site's other answers, or its own words, give it away.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from crawler.aliases.spelling import spell
from crawler.common import urls
from crawler.frontier.queues import Entry, Queues, State
from crawler.frontier.rounds import Rounds
from crawler.frontier.sites import Site, Sites
from crawler.loop.tally import Tally
from crawler.parse.parsed import Look, ParsedCapture
from crawler.reasons import Code
from crawler.storage.visits import Kind

_BARE_PAGES = 3  # So many pages that turn into one bare page are no coincidence.
_HISTORY, _VOID = -1, -2  # In place of a `Look`: read back from an earlier round, and found to be a stand-in.


class _Change(NamedTuple):
    id: int
    digest: int
    look: int
    url: str


class StandIns:
    def __init__(
        self, db: sqlite3.Connection, sites: Sites, queues: Queues, rounds: Rounds, tally: Tally
    ) -> None:
        self._db, self._sites, self._queues, self._rounds, self._tally = db, sites, queues, rounds, tally
        self._unjudged = {id for (id,) in db.execute("SELECT DISTINCT site FROM changes WHERE look >= 0")}
        self._suspects: set[int] = set()

    def note_change(self, entry: Entry, parsed: ParsedCapture) -> None:
        """Call this before an entry takes a new answer in place of its last."""
        capture = parsed.capture
        was_page, may_stand_in = (
            (entry.status or 300) < 300,
            capture.ok or (capture.status < 400 and parsed.look),
        )
        if not (was_page and may_stand_in):
            self._db.execute("DELETE FROM changes WHERE id = ?", (entry.id,))
            return
        is_current = self._rounds.holds(capture.date) and not capture.note("Added")
        row = entry.id, entry.site, parsed.digest, parsed.shown, parsed.look if is_current else _HISTORY
        self._db.execute("REPLACE INTO changes VALUES (?, ?, ?, ?, ?, ?)", (*row, msgspec.json.encode(entry)))
        if is_current:
            self._unjudged.add(entry.site)
            if parsed.look is Look.NOTICE:
                self._suspects.add(entry.site)

    def unjudged_sites(self) -> list[Site]:
        return [self._sites.numbered(id) for id in self._unjudged]

    def is_suspect(self, site: Site) -> bool:
        return site.id in self._suspects

    def judge(self, site: Site) -> None:
        """Note a void visit for each of a site's changes that is a stand-in."""
        if site.id not in self._unjudged:
            return
        self._unjudged.discard(site.id)
        self._suspects.discard(site.id)
        for change in list(self._stand_ins(site)):
            entry = self._queues[change.url]
            self._rounds.note(entry, Kind.VOID, entry.date or 0, change.digest)
            self._tally.count_as_error(entry)
            self.undo(entry, change.digest)
            self._rounds.miss(entry, Code.STAND_IN)
            self._queues.update(entry)
        real = "SELECT id FROM changes WHERE site = ? AND look >= 0"
        self._db.execute(f"DELETE FROM misses WHERE id IN ({real})", (site.id,))

    def undo(self, entry: Entry, digest: int) -> None:
        """Give an entry back the page that it had before an answer, unless it has had it back already."""
        select = "SELECT before FROM changes WHERE id = ? AND digest = ? AND look != ?"
        if row := self._db.execute(select, (entry.id, digest, _VOID)).fetchone():
            before = msgspec.json.decode(row[0], type=Entry)
            # A URL that was first asked for meanwhile has no page to go back to, but must be fetched anew.
            if entry.etag or entry.modified:
                self._queues.drop_validators(urls.origin(entry.url), entry.etag, entry.modified)
            for name in "status", "offset", "etag", "modified", "verdict":
                setattr(entry, name, getattr(before, name))
            self._queues.move(entry, State.FETCHED, Code.STAND_IN)
            self._db.execute("UPDATE changes SET look = ? WHERE id = ?", (_VOID, entry.id))

    def _stand_ins(self, site: Site) -> Iterator[_Change]:
        select = """SELECT shown, id, digest, look, url FROM changes JOIN urls USING (id)
            WHERE changes.site = ? AND look != ? AND state != ?"""
        alike: dict[int, list[_Change]] = defaultdict(list)
        for shown, *fields in self._db.execute(select, (site.id, _HISTORY, State.LEASED)):
            alike[shown].append(_Change(*fields))
        for changes in alike.values():
            if self._is_stand_in(site, changes):
                yield from (change for change in changes if change.look != _VOID)

    def _is_stand_in(self, site: Site, changes: list[_Change]) -> bool:
        looks = {change.look for change in changes}
        if looks & {Look.NOTICE, _VOID}:
            return True
        pages = len({spell(change.url).key() for change in changes})
        if pages < 2:
            return False
        if Look.BARE in looks and pages >= _BARE_PAGES:
            return True
        # Files are often served as before. Where the pages redirect, their target has answered too.
        own = {change.id for change in changes}
        others = sum(
            entry.id not in own and entry.role == "page" and not urls.names_a_file(entry.url)
            for entry in self._queues.answered(site)
            if entry.round == self._rounds.current.number and (entry.status or 300) < 300
        )
        return others <= (Look.DETOUR in looks)
