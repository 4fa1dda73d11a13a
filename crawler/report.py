"""What a crawl's database says, for those who only watch. Nothing here writes, locks or scans `urls`."""

import sqlite3
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

import msgspec

from crawler.aliases.spelling import spell
from crawler.common import urls
from crawler.common.errors import FormatError
from crawler.frontier import database
from crawler.frontier.facts import Facts
from crawler.frontier.queues import ON_ORIGIN, Entry, Outcomes, State
from crawler.frontier.rounds import Round
from crawler.frontier.sites import Site
from crawler.progress import Outcome, Progress, outcome_of
from crawler.reasons import Code, Reason, words
from crawler.storage import repository
from crawler.storage.capture import REDIRECTS

_SILENCE_S = 10  # A crawler commits every two seconds.


class SeedFate(msgspec.Struct, gc=False):
    """A seed, and what became of the URL at the end of its redirects."""

    seed: str
    end: str
    outcome: Outcome
    reason: Reason

    def in_words(self) -> str:
        return self.outcome + (self.reason and f": {words(self.reason)}")


class MissedSite(msgspec.Struct, gc=False):
    name: str
    pages: int
    reason: Reason  # Of one of them.


@contextmanager
def reading(workspace: Path) -> Iterator["Report"]:
    """Read one commit of the crawl. Leave soon: until then, the crawler cannot shorten its log."""
    with database.worded_errors(workspace), closing(database.open_for_reading(workspace)) as db:
        yield Report(workspace, db)


class Report:
    def __init__(self, workspace: Path, db: sqlite3.Connection) -> None:
        self._workspace, self._db, self._facts = workspace, db, Facts(db)
        self.saved_at = self._facts.get("progress_at", float, 0.0)

    @cached_property
    def progress(self) -> Progress | None:
        return self._facts.get("progress", Progress, None) if self.saved_at else None

    @cached_property
    def running(self) -> bool:
        """Ask the system who holds the lock. To try the lock would turn a starting crawler away."""
        try:
            inode = (self._workspace / "crawl.lock").stat().st_ino
        except FileNotFoundError:
            return False
        try:
            locks = Path("/proc/locks").read_text().splitlines()
        except OSError:  # Not Linux.
            ended = self.progress is None or self.progress.ended
            return not ended and time.time() - self.saved_at < _SILENCE_S
        # The device is left out: on Btrfs and overlays, `stat` gives another one.
        return any("FLOCK" in lock and f":{inode} " in lock for lock in locks)

    def outcomes(self) -> Counter[tuple[Outcome, Reason]]:
        """Count the URLs by outcome and reason."""
        counts: Counter[tuple[Outcome, Reason]] = Counter()
        for (state, reason), count in self._facts.get("outcomes", Outcomes, []):
            counts[outcome_of(state, reason), reason] += count
        for parked, count in self._db.execute("SELECT parked, sum(queued) FROM sites GROUP BY parked"):
            counts["parked" if parked else "queued", parked] = count
        return +counts

    def entry(self, url: str) -> Entry | None:
        return next(self._entries("url = ?", url), None)

    def same_as(self, entry: Entry) -> str | None:
        """Return the URL that has answered for one that was skipped as its alias."""
        is_alias = entry.reason in (Code.SAME_PAGE, Code.IDLE_PARAMETER)
        other = next(self._entries("id = ?", entry.same_as), None) if is_alias else None
        return other.url if other else None

    def spelt_otherwise(self, address: str) -> Entry | None:
        """Return a fetched URL that differs from an address only in its traits and its parameters' order."""
        is_alike = "id IN (SELECT id FROM answers WHERE key = ?)"
        return next(self._entries(is_alike, spell(address).key()), None)

    def site(self, id: int) -> Site:
        for row in self._db.execute("SELECT * FROM sites WHERE id = ?", (id,)):
            return Site(*row)
        raise FormatError(f"{database.path_in(self._workspace)} lacks a site; {database.REBUILD}")

    def robots_date(self, origin: str) -> int | None:
        row = self._db.execute("SELECT date FROM robots WHERE origin = ?", (origin,)).fetchone()
        return row[0] if row else None

    def fate(self, entry: Entry) -> tuple[Outcome, Reason]:
        """Tell what became of a URL, and why. For a queued one, the reason mostly lies with its site."""
        if entry.reason == Code.REREAD:
            return "fetched", ""
        if entry.state > State.LEASED:
            return outcome_of(entry.state, entry.reason), entry.reason
        if entry.state == State.LEASED and self.running:
            return "queued", Code.IN_FLIGHT
        site = self.site(entry.site)
        if site.parked:
            return "parked", site.parked
        if site.trouble:
            return "queued", Code.BACKING_OFF.because(site.trouble)
        return "queued", entry.reason and Code.RETRYING.because(entry.reason)

    def path(self, entry: Entry) -> list[Entry]:
        """Return the links by which a URL was found, from a seed if the way back is whole."""
        steps = {entry.id: entry}
        while entry.parent and entry.parent not in steps:  # A rebuilt database can hold a cycle.
            if (parent := next(self._entries("id = ?", entry.parent), None)) is None:
                break  # It was forgotten.
            steps[parent.id] = entry = parent
        return list(reversed(steps.values()))

    def redirect(self, entry: Entry) -> str | None:
        if entry.status not in REDIRECTS or entry.offset is None:
            return None
        capture = repository.capture_at(self._workspace, entry.url, entry.offset)
        return capture.location if capture else None

    def seeds(self, only: str | None = None) -> list[SeedFate]:
        """Return the seeds in the order they were given, or `only` one of them."""
        roots = list(self._entries("depth = 0 ORDER BY id"))
        targets: dict[int | None, list[Entry]] = {}
        guesses: dict[int | None, list[Entry]] = {}  # The other spellings that were tried, by seed.
        for entry in roots:
            (targets if entry.redirects else guesses).setdefault(entry.parent, []).append(entry)
        seeds = (root for root in roots if root.parent is None and only in (None, root.url))
        return [self._best(seed, targets, guesses.get(seed.id, [])) for seed in seeds]

    def busiest_sites(self, limit: int | None) -> list[Site]:
        return self._sites("pages > 0", "pages DESC", limit)

    def waiting_sites(self, limit: int | None) -> list[Site]:
        """Return the sites that are backing off, but are not parked."""
        return self._sites("trouble != '' AND parked = '' AND queued > 0", "queued DESC", limit)

    def parked_sites(self, limit: int | None) -> list[Site]:
        """Return those in trouble first, and those that were never in scope last."""
        order = f"parked = '{Code.OUT_OF_SCOPE}', trouble = '', queued DESC"
        return self._sites("parked != '' AND queued > 0", order, limit)

    def missed_sites(self, limit: int | None) -> list[MissedSite]:
        """Return the sites with stored pages that the last round could not get, by how many."""
        select = """SELECT name, count(*), min(reason) FROM misses JOIN sites ON sites.id = site
            WHERE round = ? GROUP BY site ORDER BY 2 DESC, site LIMIT ?"""
        number = self._facts.get("round", Round, Round()).number
        return [MissedSite(*row) for row in self._db.execute(select, (number, limit or -1))]

    def _best(self, seed: Entry, targets: dict[int | None, list[Entry]], guesses: list[Entry]) -> SeedFate:
        fate = self._follow(seed, targets)
        better = ("fetched", "queued") if fate.outcome == "dead end" else ("fetched", "queued", "dead end")
        if fate.outcome != "fetched":
            for other in (
                self._follow(guess, targets) for guess in guesses if guess.reason != Code.OTHER_SPELLING
            ):
                if other.outcome in better or seed.reason == Code.OTHER_SPELLING:
                    return SeedFate(seed.url, other.end, other.outcome, other.reason)
        return fate

    def _landing(self, entry: Entry) -> tuple[Outcome, Reason]:
        """Tell what became of the URL at the end of a seed's redirects."""
        outcome, reason = self.fate(entry)
        if reason == Code.CHALLENGE:
            return "dead end", reason
        if outcome != "fetched" or entry.verdict in ("", Code.LEADS_ON, Code.SENDS_ON):
            return outcome, reason
        site = self.site(entry.site)
        has_other_pages = site.texts > (entry.verdict not in (Code.SCRIPT_SHELL, Code.NOT_HTML))
        is_unfinished = site.queued and not site.parked
        if entry.verdict == Code.INTRO:
            fault = "" if has_other_pages or is_unfinished else self._fault_of_links(entry)
            return ("dead end", Code.NO_WAY_IN.because(fault)) if fault else (outcome, reason)
        if site.listed and (has_other_pages or is_unfinished):
            return outcome, reason
        return ("queued", "") if is_unfinished else ("dead end", entry.verdict)

    def _fault_of_links(self, intro: Entry) -> Reason:
        """Say what is wrong with a page's links into its site, unless one is fine or the user left it out."""
        faults: list[Reason] = []
        for link in self._entries(
            f"{ON_ORIGIN} AND parent = ?2 AND role = 'page'", urls.origin(intro.url), intro.id
        ):
            outcome, reason = self.fate(link)
            target = self.entry(self.redirect(link) or "")
            if target and target.depth == 0:
                faults.append(Code.LEADS_BACK)
            elif outcome == "failed" or reason in (Code.DISALLOWED, Code.SCRIPT_SHELL, Code.NOT_HTML):
                faults.append(reason)
            elif outcome == "fetched" and link.status not in REDIRECTS:  # It is not among the site's texts.
                faults.append(Code.NOT_HTML)
            else:
                return ""
        return next(iter(faults), "")

    def _follow(self, seed: Entry, targets: dict[int | None, list[Entry]]) -> SeedFate:
        entry, seen = seed, set()
        while entry.id not in seen:
            seen.add(entry.id)
            # An entry has one parent, so any other redirect to it is known only to the repository.
            sends_on = entry.verdict in ("", Code.SENDS_ON)
            if not sends_on and entry.status is not None:
                return SeedFate(seed.url, entry.url, *self._landing(entry))
            if len(known := targets.get(entry.id, [])) == 1:
                entry = known[0]
            elif (url := self.redirect(entry)) and (target := self.entry(url)):
                entry = target
            elif entry.status in REDIRECTS and entry.state == State.FETCHED:
                return SeedFate(seed.url, entry.url, "failed", Code.BAD_REDIRECT)
            else:
                return SeedFate(seed.url, entry.url, *self._landing(entry))
        return SeedFate(seed.url, entry.url, "failed", Code.REDIRECT_LOOP)

    def _entries(self, condition: str, *values: object) -> Iterator[Entry]:
        return (Entry(*row) for row in self._db.execute(f"SELECT * FROM urls WHERE {condition}", values))

    def _sites(self, condition: str, order: str, limit: int | None) -> list[Site]:
        select = f"SELECT * FROM sites WHERE {condition} ORDER BY {order}, id LIMIT ?"
        return [Site(*row) for row in self._db.execute(select, (limit or -1,))]
