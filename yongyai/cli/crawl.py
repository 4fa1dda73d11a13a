"""`yongyai crawl`."""

import asyncio
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import uvloop

from api.live.demo_mark import is_demo
from api.settings import Settings
from crawler.common.errors import NotFoundError, UsageError, YongyaiError
from crawler.crawl import Crawl
from crawler.progress import Progress
from crawler.report import reading
from crawler.seeds.lists import read_seeds
from crawler.settings import CrawlSettings
from crawler.topic.model import Topic
from graphbuild.settings import BuildSettings
from graphbuild.snapshot.catalogue import check_name, locate, remember_options
from yongyai.cli.build import build, suggest_queries
from yongyai.cli.resume import new_topic, remember_flags, with_earlier_flags
from yongyai.cli.signals import on_stop_signal
from yongyai.cli.terminal import StatusLine, command, count, say, tally


def crawl_command(workspace: Path, typed: Mapping[str, Any]) -> None:
    refuse_demo(workspace)
    sources, then_build = typed.get("seeds", []), "no_build" not in typed
    given = with_earlier_flags(typed, workspace)
    settings = Settings(given, workspace)
    crawl_settings = settings.get(CrawlSettings)
    topic = new_topic(crawl_settings, given, typed)
    build_settings = building(settings, topic)
    if then_build and build_settings.name is not None:
        check_name(workspace, build_settings.name)  # Now, and not after hours of crawling.
    seeds = load_seeds(sources, topic)
    if not seeds and not (workspace / "repository").is_dir():
        raise UsageError(f"{workspace} has no crawl to resume; start one with `yongyai crawl seeds.txt`")
    if settings.path:
        say(f"Settings from {settings.path}.")
    remember_options(workspace, build_settings)
    uvloop.run(crawl(workspace, seeds, crawl_settings, given))
    if then_build:
        earlier = _newest_graph(workspace) if crawl_settings.refresh else None
        name = build(workspace, (), build_settings)
        if earlier:
            print(f"`{command(f'diff {earlier} {name}', workspace)}` tells what has changed.")
        if crawl_settings.topic:
            print(f"`{command('top --by topic', workspace)}` lists the best pages on the topic.")
        suggest_queries(workspace)
    else:
        print(f"Next: `{command('build', workspace)}`.")


def _newest_graph(workspace: Path) -> str | None:
    with suppress(NotFoundError):
        return locate(workspace).name
    return None


def refuse_demo(workspace: Path) -> None:
    if is_demo(workspace):
        raise UsageError(f"{workspace} holds the demo's sample web; crawl into another folder with -d")


def building(settings: Settings, topic: str | None) -> BuildSettings:
    """A topic implies --keep-query, since the pages behind one path may be about different things."""
    chosen = settings.get(BuildSettings)
    implied = chosen.keep_query is None and topic
    return msgspec.structs.replace(chosen, keep_query=True) if implied else chosen


def load_seeds(sources: Sequence[str], topic: str | None) -> list[str]:
    """With no sources, a topic's example URLs."""
    examples = Topic.load(Path(topic).resolve()).examples if topic else []
    if not sources:
        return list(examples)
    seeds = read_seeds(sources)
    for source, line, text in seeds.rejected:
        say(f"{source}, line {line}: no usable address in {text[:100]!r}")
    say(f"Read {count(len(seeds.urls), 'seed')}; {count(len(seeds.rejected), 'line')} rejected.")
    return seeds.urls


def opening(workspace: Path, settings: CrawlSettings) -> str:
    budget = count(settings.max_pages, "page") if settings.max_pages else "none"
    doing = "Refreshing" if settings.refresh else "Crawling into"
    return f"{doing} {workspace}. Scope: {settings.scope}. Budget: {budget}."


async def crawl(
    workspace: Path, seeds: Sequence[str], settings: CrawlSettings, flags: Mapping[str, Any]
) -> None:
    """Crawl with live progress, and print a summary. A stop signal ends it as a KeyboardInterrupt."""
    started = time.monotonic()
    async with Crawl(workspace, settings) as session:
        remember_flags(flags, workspace)
        with on_stop_signal(session.stop), StatusLine() as status:
            anonymous = settings.delay and not settings.contact
            hint = " Let site owners reach you with --contact EMAIL." if anonymous else ""
            say(f"{opening(workspace, settings)} Ctrl-C stops safely.{hint}")
            session.add_seeds(seeds)
            running = asyncio.create_task(session.run())
            while (await asyncio.wait([running], timeout=0.25))[1]:
                status.show(_status(session.progress()))
            progress = running.result()
        with reading(workspace) as report:
            missed_seeds = sum(seed.outcome not in ("fetched", "queued") for seed in report.seeds())
    _summarise(workspace, progress, missed_seeds, time.monotonic() - started)


def _status(progress: Progress) -> str:
    return (
        f"{count(progress.pages, 'page')}, {progress.rate:,.1f}/s, {progress.queued:,} queued, "
        f"{count(progress.sites, 'site')}, {progress.bytes / 1e6:,.1f} MB: {progress.state}"
    )


def _summarise(workspace: Path, progress: Progress, missed_seeds: int, elapsed_s: float) -> None:
    reasons, parked = tally(progress.counts), tally(progress.parked)
    details = f"`{command('status', workspace)}`"
    if not progress.good_pages and progress.ended != "stopped":
        advice = f"check the seeds, the network and any --proxy; {details} has each seed's outcome"
        raise YongyaiError(
            f"nothing could be fetched ({', '.join(filter(None, (reasons, parked))) or 'no seeds'}); {advice}"
        )
    print(
        f"Fetched {count(progress.new_pages, 'page')} in {elapsed_s:,.1f} s. The repository holds "
        f"{count(progress.pages, 'page')} from {count(progress.sites, 'site')}; {progress.queued:,} queued."
    )
    if reasons:
        print(f"Skipped or failed: {reasons}.")
    if parked:
        print(f"Kept for a later run, on sites that were set aside: {parked}.")
    if missed_seeds:
        print(f"{count(missed_seeds, 'seed')} gave no page; {details} says which, and why.")
    elif parked:
        print(f"{details} lists those sites.")
    if progress.ended == "budget":
        print("The page budget is spent. To go on, run the same command with a larger --max-pages.")
    if progress.ended == "stopped" and progress.good_pages:
        print(f"To ask about these pages now, run `{command('build', workspace)}`.")
    sys.stdout.flush()
    if progress.ended == "stopped":
        raise KeyboardInterrupt
    if progress.ended == "offline":
        raise YongyaiError("the network was down for longer than --max-outage; run the same command to go on")
