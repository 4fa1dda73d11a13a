"""How a crawl stands."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from api.asking.query import Rows
from api.monitoring.advice import advice_for
from api.monitoring.phase import phase_of
from crawler.common.dates import moment
from crawler.common.urls import readable, readable_name
from crawler.frontier.sites import Site
from crawler.progress import Outcome
from crawler.reasons import words
from crawler.report import Report, SeedFate, reading

Section = Literal["crawl", "urls", "busiest", "waiting", "parked", "missed", "seeds"]

SHORT_LIST = 10

_WORST_FIRST = get_args(Outcome)
_ENDINGS = {
    "finished": "finished: nothing in scope is left to fetch",
    "budget": "the page budget is spent; a larger --max-pages goes on",
    "offline": "the network was down for longer than --max-outage; the same crawl command resumes it",
    "stopped": "stopped; the same crawl command resumes it",
    "incomplete": "the last round is not complete; `yongyai crawl` tries again the sites that were down",
    "broken_off": "killed or broken off; the same crawl command resumes it",
}


class Fact(Struct):
    section: Section
    name: str
    count: int | float | None = None
    detail: str = ""


def status(
    workspace: Path,
    section: Annotated[Section | None, Meta(description="Give only this section, in full.")] = None,
) -> Rows[Fact]:
    """How the crawl stands: its URLs by outcome, its sites, and what became of each seed."""
    with reading(workspace) as report:
        if section:
            return Rows.of(list(_SECTIONS[section](report, None)))
        return Rows.of([fact for facts in _SECTIONS.values() for fact in facts(report, SHORT_LIST)])


def _crawl(report: Report, _: int | None) -> Iterator[Fact]:
    progress = report.progress
    ended = progress.ended if progress else None
    if report.running:
        yield Fact("crawl", "running", detail=progress.state if progress and not ended else "starting")
    else:
        yield Fact("crawl", "not running", detail=_ENDINGS[phase_of(report)])
    if progress:
        yield Fact("crawl", "as of", detail=moment(report.saved_at))
        yield Fact("crawl", "pages", progress.good_pages, "stored, redirects included")
        yield Fact(
            "crawl", "errors", progress.pages - progress.good_pages, "stored; --max-pages counts these too"
        )
        yield Fact("crawl", "answers", progress.new_pages, "in the latest run")
        yield Fact("crawl", "sites", progress.sites)
        yield Fact("crawl", "bytes", progress.bytes)
        if report.running and not ended:
            yield Fact("crawl", "pages a second", round(progress.rate, 1))


def _urls(report: Report, _: int | None) -> Iterator[Fact]:
    counts = report.outcomes().most_common()
    for (outcome, reason), count in sorted(counts, key=lambda item: -_WORST_FIRST.index(item[0][0])):
        yield Fact("urls", outcome, count, words(reason))


def _busiest(report: Report, limit: int | None) -> Iterator[Fact]:
    for site in report.busiest_sites(limit):
        yield Fact("busiest", readable_name(site.name), site.pages, f"stored; {site.queued:,} queued")


def _waiting(report: Report, limit: int | None) -> Iterator[Fact]:
    sites = report.waiting_sites(limit and limit + 1)
    facts = [
        Fact("waiting", readable_name(site.name), site.queued, words(site.trouble) + _pause(site))
        for site in sites
    ]
    return _shortened(facts, limit)


def _parked(report: Report, limit: int | None) -> Iterator[Fact]:
    sites = report.parked_sites(limit and limit + 1)
    facts = [
        Fact("parked", readable_name(site.name), site.queued, words(site.parked) + _pause(site))
        for site in sites
    ]
    return _shortened(facts, limit)


def _missed(report: Report, limit: int | None) -> Iterator[Fact]:
    sites = report.missed_sites(limit and limit + 1)
    facts = [Fact("missed", readable_name(site.name), site.pages, words(site.reason)) for site in sites]
    return _shortened(facts, limit)


def _seeds(report: Report, limit: int | None) -> Iterator[Fact]:
    seeds = sorted(report.seeds(), key=lambda seed: _WORST_FIRST.index(seed.outcome))
    if limit and len(seeds) > limit:
        for outcome, count in Counter(seed.outcome for seed in seeds).items():
            yield Fact("seeds", outcome, count)
    facts = []
    for seed in seeds[: limit and limit + 1]:
        facts.append(Fact("seeds", readable(seed.seed), detail=describe(seed)))
    yield from _shortened(facts, limit)


def describe(seed: SeedFate) -> str:
    place = f", at {readable(seed.end)}" if seed.end != seed.seed else ""
    advice = f"; {advice_for(seed.outcome, seed.reason, running=False)}" if seed.outcome == "dead end" else ""
    return seed.in_words() + place + advice


def _shortened(facts: list[Fact], limit: int | None) -> Iterator[Fact]:
    yield from facts[:limit]
    if limit and len(facts) > limit:
        section = facts[0].section
        yield Fact(section, "more", detail=f"--section {section} --limit 0 lists them all")


def _pause(site: Site) -> str:
    return f", until {moment(site.resume_at)}" if site.resume_at > time.time() else ""


_SECTIONS: dict[Section, Callable[[Report, int | None], Iterator[Fact]]] = {
    "crawl": _crawl,
    "urls": _urls,
    "busiest": _busiest,
    "waiting": _waiting,
    "parked": _parked,
    "missed": _missed,
    "seeds": _seeds,
}
