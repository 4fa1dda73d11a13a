"""What a crawl says as it ends. Each URL is counted as what it is, and each dead end is named."""

from collections.abc import Iterator
from pathlib import Path

from api.monitoring.status import describe
from crawler.common.errors import YongyaiError
from crawler.common.text import printable
from crawler.common.urls import readable, readable_name
from crawler.progress import Progress
from crawler.reasons import words
from crawler.report import MissedSite, SeedFate
from yongyai.work.console import command, count, tally

_NAMED_SEEDS = 10


def summary(
    workspace: Path,
    progress: Progress,
    seeds: list[SeedFate],
    missed_sites: list[MissedSite],
    elapsed_s: float,
) -> Iterator[str]:
    """Raise an error at the end if nothing could be fetched."""
    details = command("status", workspace)
    if not progress.good_pages and progress.ended != "stopped":
        yield from _dead_ends(seeds, details)
        causes = ", ".join(filter(None, map(tally, (progress.counts, progress.parked)))) or "no seeds"
        advice = f"check the seeds, the network and any --proxy; {details} has each seed's outcome"
        raise YongyaiError(f"nothing could be fetched ({causes}); {advice}")
    yield _totals(progress, elapsed_s)
    for heading, counts in {
        "Fetched, with a remark": progress.remarks,
        "Failed": progress.failed,
        "Skipped": progress.skipped,
        "Kept for a later run, on sites that were set aside": progress.parked,
    }.items():
        if counts:
            yield f"{heading}: {tally(counts)}."
    if progress.parked:
        yield f"{details} lists the sites that were set aside."
    yield from _shortfall(workspace, progress, missed_sites)
    yield from _dead_ends(seeds, details)
    if missed := [seed for seed in seeds if seed.outcome not in ("fetched", "queued", "dead end")]:
        yield f"{count(len(missed), 'seed')} gave no page:"
        yield from _named(missed, "{} {}.", details)
    if progress.ended == "budget":
        yield (
            "The page budget is spent: --max-pages counts pages, redirects and errors alike. "
            "To go on, run the same command with a larger --max-pages. "
            "A refresh goes on with the pages that have waited longest."
        )
    if progress.ended == "stopped" and progress.good_pages:
        yield f"To ask about these pages now, run {command('build', workspace)}."


def _totals(progress: Progress, elapsed_s: float) -> str:
    pages = progress.new_pages - progress.new_redirects - progress.new_errors
    others = {"redirect": progress.new_redirects, "error": progress.new_errors}
    also = " and ".join(count(number, noun) for noun, number in others.items() if number)
    same = f" ({progress.unchanged:,} unchanged)" if progress.unchanged else ""
    return (
        f"Fetched {count(pages, 'page')}{same} in {elapsed_s:,.1f} s{also and f', and met {also}'}. "
        f"The repository holds {count(progress.pages, 'answer')} from {count(progress.sites, 'site')}; "
        f"{progress.queued:,} queued."
    )


def _shortfall(workspace: Path, progress: Progress, sites: list[MissedSite]) -> Iterator[str]:
    """What the last round of refreshing did not get."""
    if sites:
        standing = f"{progress.missed - progress.lapsed:,} keep their links for this round"
        lapsed = f"{progress.lapsed:,} were missed before too, and now give no links"
        fates = "; ".join([standing] * (progress.missed > progress.lapsed) + [lapsed] * bool(progress.lapsed))
        yield f"{count(progress.missed, 'stored page')} could not be had ({fates}):"
        for site in sites[:_NAMED_SEEDS]:
            yield printable(
                f"  {readable_name(site.name)}, {count(site.pages, 'page')}: {words(site.reason)}."
            )
        if len(sites) > _NAMED_SEEDS:
            yield f"  {command('status --section missed', workspace)} lists the others."
    if progress.unreached:
        yield (
            f"The round is not complete: {count(progress.unreached, 'stored URL')} could not be reached. "
            f"{command('crawl', workspace)} tries those again. With --refresh it begins a new round."
        )


def _dead_ends(seeds: list[SeedFate], details: str) -> Iterator[str]:
    if dead_ends := [seed for seed in seeds if seed.outcome == "dead end"]:
        whose = "that site's" if len(dead_ends) == 1 else "those sites'"
        yield f"{count(len(dead_ends), 'seed')} led nowhere, so the graph lacks {whose} own links:"
        yield from _named(dead_ends, "{} is a {}.", details)


def _named(seeds: list[SeedFate], sentence: str, details: str) -> Iterator[str]:
    for seed in seeds[:_NAMED_SEEDS]:
        yield printable("  " + sentence.format(readable(seed.seed), describe(seed)))
    if len(seeds) > _NAMED_SEEDS:
        yield f"  {details} lists the others."
