"""The stages in their order: from scanned tables to the folder of a snapshot."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from crawler.common.files import DRAFT, write_json
from graphbuild.snapshot import catalogue, integrity
from graphbuild.snapshot.manifest import (
    MANIFEST,
    SEEDS_FILE,
    Convergence,
    Counts,
    LevelCounts,
    Manifest,
    Options,
    sealed,
)
from graphbuild.stages.aliases import find_aliases
from graphbuild.stages.aliases.files import write_aliases
from graphbuild.stages.compress import compress, replace_plain
from graphbuild.stages.levels import level_folder, move_level, write_levels
from graphbuild.stages.link import follow_nothing, follow_permanent_redirects, link
from graphbuild.stages.lists import write_lists
from graphbuild.stages.nodes import describe_nodes
from graphbuild.stages.number import number
from graphbuild.stages.origins import survey
from graphbuild.stages.provenance import with_seeds_counted
from graphbuild.stages.rank import rank
from graphbuild.stages.read import Scanned
from graphbuild.stages.seeds import Listing, seed_tables
from graphbuild.stages.url_database import write_url_database
from graphbuild.tasks.job import Job, Progress, Runner
from graphbuild.tasks.memory import Budget


class Sized(NamedTuple):
    counts: Counts
    levels: dict[str, LevelCounts]


def write_graph(
    job: Job, runner: Runner, scanned: Scanned, options: Options, listing: Listing, *, as_it_is: bool = False
) -> Sized | None:
    """Do the workers' part. Return None if the tables give no node.

    To take them `as_it_is` is for tables whose addresses are nodes already.
    """
    (draft := job.scratch / "snapshot").mkdir()
    numbering = number(
        job, runner, scanned.tables + ([] if as_it_is else seed_tables(job, listing.seeds)), options
    )
    scanned.dropped.update(numbering.dropped)
    origins, aliased = survey(job, runner, numbering, all_are_real=as_it_is), None
    if as_it_is:
        follow_nothing(job)
    elif options.keep_query:
        aliased = find_aliases(job, runner, numbering, origins)
    else:
        follow_permanent_redirects(job, runner, numbering)
    del origins
    linked = link(job, runner, numbering, has_aliases=aliased is not None)
    if not linked.nodes:
        return None
    described = describe_nodes(job, runner, numbering, draft)
    database = runner.executor.submit(write_url_database, job, draft, linked.nodes)
    aliases = 0
    if aliased:
        aliases = write_aliases(job, runner, numbering, aliased.idle, aliased.buckets, draft)
        scanned.dropped.update(aliased.dropped)
    listed = write_lists(job, runner, numbering.shards, linked, draft)
    levels = write_levels(job, runner, len(numbering.first_node), linked.nodes, draft, listing)
    (draft / SEEDS_FILE).write_bytes(msgspec.json.encode(listing.seeds))
    if options.compress:
        compress(job, runner, draft, linked.nodes)
    database.result()
    scanned.dropped.update(linked.dropped)
    counts = Counts(
        records=scanned.records,
        nodes=linked.nodes,
        hosts=levels["host"].nodes,
        aliases=aliases,
        **described._asdict(),
        **listed._asdict(),
    )
    return Sized(counts, levels)


def finish(
    job: Job, sized: Sized, budget: Budget, options: Options, progress: Progress
) -> tuple[Path, Convergence]:
    """Rank the graph, once the workers are gone and PageRank has their memory. Return its folder."""
    # A cluster may still be running a second copy of a task. After the rename, that cannot write here.
    draft = (job.scratch / "snapshot").rename(job.scratch / "finished")
    for leftover in draft.glob(f"*{DRAFT}"):  # Left by a worker that died and was replaced.
        leftover.unlink()
    progress("Ranking", 0, 1)
    rankings = [rank(draft, sized.counts.nodes, budget.ranking_bytes)]
    progress("Ranking", 1, 1)
    for level, size in sized.levels.items():
        rankings.append(rank(level_folder(job, level), size.nodes, budget.ranking_bytes))
        move_level(job, level, draft)
        progress(f"Ranking the {level} graph", 1, 1)
    if options.compress:
        replace_plain(job, draft)
    return draft, next((ranking for ranking in rankings if not ranking.converged), rankings[0])


def seal(manifest: Manifest, draft: Path, workspace: Path) -> Manifest:
    """List the folder's files in the manifest, and write it."""
    files = integrity.describe(draft, workspace / catalogue.CACHE)
    write_json(draft / MANIFEST, manifest := sealed(msgspec.structs.replace(manifest, files=files)))
    return with_seeds_counted(manifest, draft)
