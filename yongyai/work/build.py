"""A build, with its progress and its closing summary."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from shlex import quote

from graphbuild.settings import BuildSettings
from graphbuild.tasks.job import Progress
from yongyai.work.console import Console, command, count, tally


def build(workspace: Path, inputs: Sequence[str], settings: BuildSettings, console: Console) -> str:
    """Return the new snapshot's name."""
    import graphbuild.build  # It loads pyarrow, which a crawl can do without.
    from crawler.entities import table
    from crawler.journal import Journal

    started = time.monotonic()
    with showing_stages(console) as show_stage:
        manifest = graphbuild.build.build(workspace, list(map(Path, inputs)), settings, show_stage)
    for damage in manifest.damage:
        partly = f"damaged at offset {damage.offset} ({damage.reason}); the rest is used"
        console.say(f"{damage.path}: {damage.reason if damage.offset is None else partly}.")
    if not (ranking := manifest.pagerank).converged:
        console.say(
            f"PageRank did not converge: after {ranking.iterations:,} iterations its residual is "
            f"{ranking.residual:.1e}, so the scores are approximate."
        )
    counts = manifest.counts
    console.report(
        f"Built graph {manifest.name} in {time.monotonic() - started:,.1f} s: {count(counts.nodes, 'node')} "
        f"({counts.fetched:,} fetched), {count(counts.edges, 'edge')}, {count(counts.hosts, 'host')}."
    )
    if manifest.scheduling is not None:
        console.report(f"Scheduling took {manifest.scheduling:.1%} of the time.")
    if counts.aliases:
        listing = command("node URL", workspace)
        console.report(f"Merged as aliases: {count(counts.aliases, 'URL')}; {listing} lists those of a page.")
    elif counts.merged:
        console.report(
            f"{count(counts.merged, 'page')} merged with others that differ only in their query; "
            f"{command('build --keep-query', workspace)} keeps them apart."
        )
    if dropped := tally(manifest.dropped):
        console.report(f"Left out: {dropped}.")
    if (entities := workspace / table.FILE).exists() and not inputs:
        ranking_them = command("top --level entity --within seeds", workspace)
        console.report(f"{ranking_them} ranks the sites that {entities} lists.")
    if manifest.options.as_of or manifest.options.since:
        console.report(
            f"Queries now ask this graph of one period, until the next {command('build', workspace)}."
        )
    for pattern in Journal(workspace).unerased:
        finishing = command(f"forget {quote(str(pattern))}", workspace)
        console.say(f"The removal of {pattern} was broken off; {finishing} finishes it.")
    index(workspace, settings, console)
    return manifest.name


def index(workspace: Path, settings: BuildSettings, console: Console) -> None:
    """Bring the search index up to date. The graph can be asked meanwhile."""
    from graphbuild.search.update import update_index

    started = time.monotonic()
    with showing_stages(console) as show_stage:
        indexed = update_index(workspace, settings, show_stage)
    if indexed:
        text = f"the text of {count(indexed.pages, 'page')} ({indexed.read:,} read anew)"
        what = f"titles, anchors and {text}" if indexed.pages else "titles and anchors"
        unread = f" {count(indexed.unread, 'page')} could not be read." if indexed.unread else ""
        console.report(f"Indexed {what} in {time.monotonic() - started:,.1f} s.{unread}")


@contextmanager
def showing_stages(console: Console) -> Iterator[Progress]:
    with console.status_line() as show:
        yield lambda stage, done, total: show(stage + (f" {done / total:.0%}" if total else ""))


def suggest_queries(workspace: Path, console: Console) -> None:
    commands = (command(words, workspace) for words in ("serve", "pagerank", "backlinks URL"))
    console.report("Next: {}, or ask here with {} and {}.".format(*commands))
