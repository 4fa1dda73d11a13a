"""`yongyai build`."""

import time
from collections.abc import Sequence
from pathlib import Path

from graphbuild.settings import BuildSettings
from yongyai.cli.terminal import StatusLine, command, count, say, tally


def build_command(workspace: Path, inputs: Sequence[Path], settings: BuildSettings) -> None:
    build(workspace, inputs, settings)
    suggest_queries(workspace)


def build(workspace: Path, inputs: Sequence[Path], settings: BuildSettings) -> str:
    """Build with live progress, print a summary, and return the snapshot's name."""
    import graphbuild.build  # It loads pyarrow, which a crawl can do without.

    started = time.monotonic()
    with StatusLine() as status:

        def show(stage: str, done: int, total: int) -> None:
            status.show(stage + (f" {done / total:.0%}" if total else ""))

        manifest = graphbuild.build.build(workspace, inputs, settings, show)
    for damage in manifest.damage:
        if damage.offset is None:
            say(f"{damage.path}: {damage.reason}.")
        else:
            say(f"{damage.path}: damaged at offset {damage.offset} ({damage.reason}); the rest is used.")
    if not (ranking := manifest.pagerank).converged:
        say(
            f"PageRank did not converge: after {ranking.iterations:,} iterations its residual is "
            f"{ranking.residual:.1e}, so the scores are approximate."
        )
    counts = manifest.counts
    print(
        f"Built graph {manifest.name} in {time.monotonic() - started:,.1f} s: {count(counts.nodes, 'node')} "
        f"({counts.fetched:,} fetched), {count(counts.edges, 'edge')}, {count(counts.hosts, 'host')}."
    )
    if manifest.scheduling is not None:
        print(f"Scheduling took {manifest.scheduling:.1%} of the time.")
    if counts.merged:
        print(
            f"{count(counts.merged, 'page')} merged with others that differ only in their query; "
            f"`{command('build --keep-query', workspace)}` keeps them apart."
        )
    if dropped := tally(manifest.dropped):
        print(f"Left out: {dropped}.")
    return manifest.name


def suggest_queries(workspace: Path) -> None:
    commands = (f"`{command(words, workspace)}`" for words in ("serve", "pagerank", "backlinks URL"))
    print("Next: {}, or ask here with {} and {}.".format(*commands), flush=True)
