"""Counting answers: for this run, for the round's budget, and for each site."""

import time
from collections import Counter

from crawler.frontier.health import resume_times
from crawler.frontier.queues import Entry, Queues
from crawler.frontier.rounds import Rounds
from crawler.frontier.sites import Site, Sites
from crawler.parse.parsed import ParsedCapture
from crawler.progress import Leftover, Outcome, Progress, in_words, outcome_of
from crawler.reasons import Code
from crawler.storage.capture import REDIRECTS


class Tally:
    def __init__(self, sites: Sites, queues: Queues, rounds: Rounds) -> None:
        self._sites, self._queues, self._rounds = sites, queues, rounds
        self._began_at: int | None = None  # Until then, what is recorded was fetched by earlier runs.
        self._new: Counter[str] = Counter()  # This run's answers, by `_kind`.
        self.unchanged = 0
        self.missed, self.lapsed = rounds.count_misses()

    def begin(self) -> None:
        self._began_at = int(time.time())

    def count_for_run(self, entry: Entry, parsed: ParsedCapture) -> None:
        is_wrong_guess = entry.spellings and entry.parent and parsed.capture.status >= 400
        if parsed.capture.role != "page" or is_wrong_guess:
            return
        current = self._rounds.current
        is_of_this_run = bool(entry.date and entry.date >= (self._began_at or 0))
        is_repeat = bool(entry.attempts and is_of_this_run and entry.round == current.number)
        if (current.is_open or self._rounds.is_retried) and self._rounds.holds(parsed.capture.date):
            current.spent += not is_repeat
        if self._began_at is not None:
            if is_repeat and entry.status is not None:
                self._new[_kind(entry.status)] -= 1
            self._new["error" if parsed.remark == Code.CHALLENGE else _kind(parsed.capture.status)] += 1

    def count_as_error(self, entry: Entry) -> None:
        """Take back an answer that has turned out to be no page."""
        if entry.status is not None and entry.reason != Code.CHALLENGE and self._new[_kind(entry.status)] > 0:
            self._new.update({_kind(entry.status): -1, "error": 1})

    def count_for_site(self, site: Site, entry: Entry, parsed: ParsedCapture) -> None:
        is_new, was_good = entry.status is None, entry.status is not None and entry.status < 400
        if entry.role == "page":
            self._sites.count_pages(site, is_new, (parsed.capture.status < 400) - was_good)
            site.texts += is_new and parsed.is_html and parsed.remark != Code.SCRIPT_SHELL
            site.thai_pages += is_new and parsed.is_thai
        else:
            site.sitemaps += is_new
            site.listed |= bool(parsed.links or parsed.sitemaps)

    def leftover(self) -> Leftover:
        return Leftover(resume_times(self._sites), self._rounds.reached_nothing())

    def progress(self) -> Progress:
        def reasons(*wanted: Outcome) -> dict[str, int]:
            counts = self._queues.outcomes.items()
            return in_words(
                (reason, n) for (state, reason), n in counts if outcome_of(state, reason) in wanted
            )

        sites = self._sites
        return Progress(
            pages=sites.pages,
            good_pages=sites.good_pages,
            new_pages=self._new.total(),
            new_redirects=self._new["redirect"],
            new_errors=self._new["error"],
            unchanged=self.unchanged,
            missed=self.missed,
            lapsed=self.lapsed,
            unreached=self._rounds.current.unreached,
            failed=reasons("failed"),
            skipped=reasons("skipped"),
            remarks=reasons("fetched"),
            queued=sites.queued[""],
            sites=sites.files,
            bytes=sites.bytes,
            rate=0,
            counts=reasons("failed", "skipped", "fetched"),
            parked=in_words(sites.queued.items()),
            state="",
            ended=None,
        )


def _kind(status: int) -> str:
    return "error" if status >= 400 else "redirect" if status in REDIRECTS else "page"
