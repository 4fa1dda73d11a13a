"""A crawl, from its seeds to its closing summary."""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from api.workspace.demo_mark import refuse_demo
from api.workspace.plan import Plan, watch
from crawler.common.errors import UsageError, YongyaiError
from crawler.crawl import Crawl
from crawler.entities import table
from crawler.fetch.proxies import Proxies
from crawler.progress import Progress
from crawler.report import reading
from crawler.seeds.lists import Listed, Seeds, read_seeds
from crawler.topic.model import Topic
from graphbuild.snapshot.catalogue import check_name, newest
from yongyai.work.build import build, suggest_queries
from yongyai.work.console import Console, command, count
from yongyai.work.stopping import OnStop, run_stoppable
from yongyai.work.summary import summary


def crawl(workspace: Path, typed: Mapping[str, Any], console: Console, *, then_build: bool) -> Progress:
    """Crawl from `typed["seeds"]`, or resume. An interrupt ends it cleanly, as a KeyboardInterrupt."""
    refuse_demo(workspace)
    plan = Plan.of(workspace, typed, console.list_flags)
    if then_build and plan.build.name is not None:
        check_name(workspace, plan.build.name)  # Now, and not after hours of crawling.
    if then_build and (plan.build.entities or (workspace / table.FILE).exists()):
        table.read_entities(Path(plan.build.entities or workspace / table.FILE))
    seeds = load_seeds(typed.get("seeds", []), console, plan.new_topic)
    if not seeds.rows and not (workspace / "repository").is_dir():
        raise UsageError(f"{workspace} has no crawl to resume; start one with `yongyai crawl seeds.txt`")
    if plan.settings_file:
        console.say(f"Settings from {plan.settings_file}.")
    progress = run_stoppable(partial(follow, plan, seeds, console))
    if not then_build:
        console.report(f"Next: {command('build', workspace)}.")
        return progress
    earlier = newest(workspace)
    name = build(workspace, (), plan.build, console)
    if earlier and plan.crawl.refresh:
        console.report(f"{command(f'diff {earlier} {name}', workspace)} tells what has changed.")
    if plan.crawl.topic:
        console.report(f"{command('top --by topic', workspace)} lists the best pages on the topic.")
    suggest_queries(workspace, console)
    return progress


def load_seeds(sources: Sequence[str], console: Console, topic: Topic | None = None) -> Seeds:
    """With no sources, a topic's example URLs."""
    if not sources:
        return Seeds([Listed(url) for url in topic.examples] if topic else [], [])
    seeds = read_seeds(sources)
    for source, line, text in seeds.rejected:
        console.say(f"{source}, line {line}: no usable address in {text[:100]!r}")
    console.say(f"Read {count(len(seeds.urls), 'seed')}; {count(len(seeds.rejected), 'line')} rejected.")
    return seeds


def list_entities(running: Crawl, seeds: Seeds, console: Console) -> None:
    for remark in running.list_entities(seeds.rows):
        console.say(f"In the seeds, {remark}.")


def opening(plan: Plan) -> str:
    budget = count(plan.crawl.max_pages, "page") if plan.crawl.max_pages else "none"
    doing = "Refreshing" if plan.crawl.refresh else "Crawling into"
    proxies = Proxies(plan.crawl.proxy).notice()
    return f"{doing} {plan.workspace}. Scope: {plan.crawl.scope}. Budget: {budget}. {proxies}".rstrip()


async def follow(plan: Plan, seeds: Seeds, console: Console, on_stop: OnStop) -> Progress:
    """Run the plan's crawl with live progress, and report how it ended."""
    started = time.monotonic()
    async with plan.open() as running:
        on_stop(running.stop)
        anonymous = plan.crawl.delay and not plan.crawl.contact
        hint = " Let site owners reach you with --contact EMAIL." if anonymous else ""
        console.say(f"{opening(plan)} Ctrl-C stops safely.{hint}")
        list_entities(running, seeds, console)
        running.add_seeds(seeds.urls)
        with console.status_line() as show:
            progress = await watch(running, lambda: show(_status(running.progress())))
        with reading(plan.workspace) as report:
            fates, missed = report.seeds(), report.missed_sites(None)
    for line in summary(plan.workspace, progress, fates, missed, time.monotonic() - started):
        console.report(line)
    if progress.ended == "stopped":
        raise KeyboardInterrupt
    if progress.ended == "offline":
        raise YongyaiError("the network was down for longer than --max-outage; run the same command to go on")
    if plan.crawl.refresh and progress.unreached and not (progress.new_pages or progress.missed):
        raise YongyaiError("no site could be reached; check the network and any --proxy, and refresh again")
    return progress


def _status(progress: Progress) -> str:
    return (
        f"{count(progress.good_pages, 'page')}, {progress.rate:,.1f}/s, {progress.queued:,} queued, "
        f"{count(progress.sites, 'site')}, {progress.bytes / 1e6:,.1f} MB: {progress.state}"
    )
