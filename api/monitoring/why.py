"""What became of one URL."""

import time
from pathlib import Path

from msgspec import Struct

from api.asking.lookup import Url, addresses, near
from api.asking.query import Rows
from api.monitoring.advice import advice_for
from crawler.common import urls
from crawler.common.dates import moment
from crawler.frontier.queues import Entry
from crawler.progress import Outcome
from crawler.reasons import Code, words
from crawler.report import Report, reading


class Explanation(Struct):
    url: str
    outcome: Outcome
    reason: str = ""
    advice: str = ""
    not_before: str | None = None  # While its site must be left alone.
    status: int | None = None  # These three describe the last stored answer.
    date: str | None = None
    redirect: str | None = None
    depth: int | None = None
    path: list[str] = []  # From a seed to the URL itself.
    code: str = ""  # The reason, for programs.
    same_as: str | None = None  # The URL that was fetched in its place.


def why(workspace: Path, url: Url) -> Rows[Explanation]:
    """Whether a URL was fetched, why not, and by which links it was found."""
    meant = addresses(url)
    with reading(workspace) as report:
        entry = _known(report, meant)
        return Rows.of([_explain(report, entry) if entry else _unlisted(report, meant)])


def _known(report: Report, meant: list[str]) -> Entry | None:
    """Of the addresses that may be meant, take the one with the best answer."""
    return min(filter(None, map(report.entry, meant)), key=lambda entry: entry.status or 1000, default=None)


def _explain(report: Report, entry: Entry) -> Explanation:
    outcome, reason = report.fate(entry)
    advice = ""
    for seed in report.seeds(entry.url) if entry.depth == 0 else ():
        if seed.outcome == "dead end" or seed.reason == Code.REDIRECT_LOOP:
            outcome, reason = seed.outcome, seed.reason
        elif reason == Code.OTHER_SPELLING:
            advice = f"ask about {urls.readable(seed.end)}"
    resume_at = report.site(entry.site).resume_at if outcome in ("queued", "parked") else 0
    return Explanation(
        entry.url,
        outcome,
        words(reason) or ("it waits its turn" if outcome == "queued" else ""),
        advice or advice_for(outcome, reason, running=report.running),
        not_before=moment(resume_at) if resume_at > time.time() else None,
        status=entry.status,
        date=None if entry.date is None else moment(entry.date),
        redirect=report.redirect(entry),
        depth=entry.depth,
        path=[step.url for step in report.path(entry)],
        code=str(reason),
        same_as=report.same_as(entry),
    )


def _unlisted(report: Report, meant: list[str]) -> Explanation:
    for address in meant:
        origin = urls.origin(address)
        if address == f"{origin}/robots.txt" and (date := report.robots_date(origin)):
            return Explanation(address, "fetched", "asked for before the site's pages", date=moment(date))
    advice = "give it to `yongyai crawl` as a seed"
    alike = (_known(report, addresses(spelling)) for spelling in near(meant[0]))
    if entry := report.spelt_otherwise(meant[0]) or next(filter(None, alike), None):
        advice = f"did you mean {urls.readable(report.same_as(entry) or entry.url)}"
    reason = "it is no seed, and no link that the crawl may follow has led to it"
    return Explanation(meant[0], "never seen", reason, advice)
