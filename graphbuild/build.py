"""A build: from stored pages and link lists to a published snapshot."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from crawler.common.errors import YongyaiError
from crawler.common.files import DRAFT, write_json
from crawler.common.workers import Workers, available_cores
from graphbuild.cluster import Cluster, connect
from graphbuild.readers.inputs import OPENING_BYTES, Span, find_inputs, spelled
from graphbuild.settings import BuildSettings, remember_options
from graphbuild.snapshot import catalogue, integrity
from graphbuild.snapshot.manifest import MANIFEST, Counts, Input, LevelCounts, Manifest, Options, sealed
from graphbuild.stages.aliases import find_aliases
from graphbuild.stages.aliases.files import write_aliases
from graphbuild.stages.cache import Cache
from graphbuild.stages.compress import compress, replace_plain
from graphbuild.stages.levels import level_folder, move_level, write_levels
from graphbuild.stages.link import link
from graphbuild.stages.lists import write_lists
from graphbuild.stages.nodes import describe_nodes
from graphbuild.stages.number import number
from graphbuild.stages.origins import survey
from graphbuild.stages.rank import rank
from graphbuild.stages.read import Scanned, read
from graphbuild.stages.url_database import write_url_database
from graphbuild.tasks.job import Job, Progress, Runner
from graphbuild.tasks.memory import Budget, divide


class NothingToBuildError(YongyaiError):
    """The inputs give no node. The last snapshot stays."""


class TaskSizes(NamedTuple):
    """How the work is divided. It does not change the result."""

    batch_bytes: int = 4 << 20  # The input that one task parses.
    partition_weight: int = 96 << 20  # The memory that any later task may use, unless `--memory` allows less.


def build(
    workspace: Path,
    inputs: Sequence[Path] = (),
    settings: BuildSettings = BuildSettings(),  # noqa: B008 - frozen
    progress: Progress | None = None,
    sizes: TaskSizes = TaskSizes(),  # noqa: B008
    *,
    interim: bool = False,
) -> Manifest:
    """Build a snapshot of `inputs`, or of the workspace's repository, and make it the current one.

    `progress` is called with a stage's name, the tasks done and the tasks in all.
    """
    progress = progress or (lambda stage, done, total: None)
    files = find_inputs(workspace, inputs)
    if not files:
        raise NothingToBuildError(
            f"there are no files in {', '.join(map(str, inputs or [workspace / 'repository']))}; "
            "run `yongyai crawl SEEDS`, or name WebBase, WARC or link-list files to build from"
        )
    with catalogue.building(workspace) as scratch:
        now = datetime.now(UTC)
        name = catalogue.dated_name(workspace, now) if settings.name is None else settings.name
        catalogue.check_name(workspace, name)
        options = msgspec.structs.replace(remember_options(workspace, settings), as_of=settings.as_of_time())
        draft = scratch / "snapshot"
        draft.mkdir()

        with _executor(settings, scratch, files, sizes) as (workers, budget, batch_bytes):
            job = Job(scratch, min(sizes.partition_weight, budget.partition_weight))
            runner, reuse = Runner(workers, progress), not settings.from_scratch
            scanned = read(job, runner, Cache(workspace), files, batch_bytes, reuse=reuse)
            job = job.shared_among(budget.workers, sum(table.weight for table in scanned.tables))
            counts, levels = _write_graph(job, runner, scanned, options, draft)
        # A cluster may still be running a second copy of a task. After the rename, that cannot write here.
        draft = draft.rename(scratch / "finished")
        for leftover in draft.glob(f"*{DRAFT}"):  # Left by a worker that died and was replaced.
            leftover.unlink()
        # The workers are gone, so PageRank has their memory.
        progress("Ranking", 0, 1)
        rankings = [rank(draft, counts.nodes, budget.ranking_bytes)]
        for level, size in levels.items():
            rankings.append(rank(level_folder(job, level), size.nodes, budget.ranking_bytes))
            move_level(job, level, draft)
        progress("Ranking", 1, 1)
        if options.compress:
            replace_plain(job, draft)

        _list_inputs(files, workspace.resolve(), draft)
        elapsed_s = (datetime.now(UTC) - now).total_seconds()
        manifest = Manifest(
            name=name,
            created=f"{now:%Y-%m-%dT%H:%M:%SZ}",
            interim=interim,
            options=options,
            counts=counts,
            parsed=scanned.parsed,
            scheduling=workers.scheduling_s() / elapsed_s if isinstance(workers, Cluster) else None,
            levels=levels,
            dropped={reason: count for reason, count in sorted(scanned.dropped.items()) if count},
            damage=scanned.damage,
            pagerank=next((ranking for ranking in rankings if not ranking.converged), rankings[0]),
            files=integrity.describe(draft, workspace / catalogue.CACHE),
        )
        manifest = sealed(manifest)
        write_json(draft / MANIFEST, manifest)
        catalogue.publish(draft, workspace, name)
    return manifest


@contextmanager
def _executor(
    settings: BuildSettings, scratch: Path, files: list[Span], sizes: TaskSizes
) -> Iterator[tuple[Executor, Budget, int]]:
    """Local processes or a cluster, with their budget and the size of a batch to parse."""
    total = sum(file.end + OPENING_BYTES for file in files)
    if settings.cluster:
        folders = {file.path.parent: file.path for file in files}
        with connect(settings.cluster, scratch, list(folders.values())) as cluster:
            # Fewer, longer tasks where there is work enough, since each costs the scheduler a moment.
            batch_bytes = min(max(total // (64 * cluster.slots), sizes.batch_bytes), 16 * sizes.batch_bytes)
            yield cluster, divide(settings.memory, 1)._replace(workers=cluster.slots), batch_bytes
        return
    # No more workers than the input can keep busy, since each takes a moment to start.
    shares = total * 4 // sizes.batch_bytes + 1
    budget = divide(settings.memory, min(settings.workers or available_cores(), shares))
    with Workers(budget.workers) as workers:
        yield workers, budget, sizes.batch_bytes


def _write_graph(
    job: Job, runner: Runner, scanned: Scanned, options: Options, draft: Path
) -> tuple[Counts, dict[str, LevelCounts]]:
    if not scanned.tables:
        raise _nothing_to_build(scanned)
    numbering = number(job, runner, scanned.tables, options)
    scanned.dropped.update(numbering.dropped)
    origins = survey(job, runner, numbering)
    aliased = find_aliases(job, runner, numbering, origins) if options.keep_query else None
    del origins
    linked = link(job, runner, numbering, has_aliases=options.keep_query)
    if not linked.nodes:
        raise _nothing_to_build(scanned)
    described = describe_nodes(job, runner, numbering, draft)
    database = runner.executor.submit(write_url_database, job, draft, linked.nodes)
    aliases = 0
    if aliased:
        aliases = write_aliases(job, runner, numbering, aliased.idle, aliased.buckets, draft)
        scanned.dropped.update(aliased.dropped)
    listed = write_lists(job, runner, numbering.shards, linked, draft)
    levels = write_levels(job, runner, len(numbering.first_node), linked.nodes, draft)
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
    return counts, levels


def _nothing_to_build(scanned: Scanned) -> NothingToBuildError:
    if scanned.dropped["later_captures"]:
        return NothingToBuildError("no page had been fetched by then; give a later --as-of")
    if scanned.records:
        return NothingToBuildError(
            f"no graph was built: none of the {scanned.records:,} records is an HTML page or a redirect; "
            "check the seeds and crawl again"
        )
    cause = "the input is empty or holds no page"
    if scanned.damage:
        first = scanned.damage[0]
        cause = f"{first.path}: {first.reason}" + (
            "" if first.offset is None else f" at offset {first.offset}"
        )
    return NothingToBuildError(f"no record could be read ({cause}); name WebBase, WARC or link-list files")


def _list_inputs(files: list[Span], workspace: Path, draft: Path) -> None:
    """The list is not in the manifest, so that a snapshot of a million sites still opens quickly."""
    listed = [Input(spelled(file.path).removeprefix(f"{workspace}/"), file.end) for file in files]
    (draft / "inputs.json").write_bytes(msgspec.json.encode(listed))
