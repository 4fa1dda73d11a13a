"""A build: from stored pages and link lists to a published snapshot."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from crawler.common.errors import YongyaiError
from crawler.journal import Journal
from graphbuild.cluster import Cluster
from graphbuild.executors import executor_for
from graphbuild.readers.inputs import OPENING_BYTES, Span, find_inputs, spelled
from graphbuild.settings import BuildSettings, remember_options
from graphbuild.snapshot import catalogue
from graphbuild.snapshot.manifest import Input, Manifest
from graphbuild.stages.cache import Cache
from graphbuild.stages.pipeline import finish, seal, write_graph
from graphbuild.stages.provenance import provenance_of
from graphbuild.stages.read import Scanned, read
from graphbuild.stages.scan import MAX_DAMAGE_LISTED
from graphbuild.stages.seeds import read_listing
from graphbuild.tasks.job import Job, Progress, Runner
from graphbuild.tasks.memory import Budget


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
    automatic: bool = False,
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
        since, as_of = settings.period()
        options = msgspec.structs.replace(remember_options(workspace, settings), as_of=as_of, since=since)
        journal = Journal(workspace)
        journals = (
            [Journal(path) for path in inputs if (path / "repository").is_dir()] if inputs else [journal]
        )
        listing = read_listing(workspace, settings.entities, journals, options.period[1], journal.forgotten)

        with _executor(settings, scratch, files, sizes) as (workers, budget, batch_bytes):
            job = Job(scratch, min(sizes.partition_weight, budget.partition_weight))
            runner, reuse = Runner(workers, progress), not settings.from_scratch
            scanned = read(job, runner, Cache(workspace), files, batch_bytes, journal.forgotten, reuse=reuse)
            job = job.shared_among(budget.workers, sum(table.weight for table in scanned.tables))
            if not scanned.tables or not (sized := write_graph(job, runner, scanned, options, listing)):
                raise _nothing_to_build(scanned)
        scanned.dropped["entity_rows_without_a_url"] = len(listing.rejected)
        draft, convergence = finish(job, sized, budget, options, progress)

        _list_inputs(files, workspace.resolve(), draft)
        provenance = provenance_of(journals, options.period[1], draft)
        elapsed_s = (datetime.now(UTC) - now).total_seconds()
        manifest = Manifest(
            name=name,
            created=f"{now:%Y-%m-%dT%H:%M:%SZ}",
            interim=interim,
            automatic=automatic,
            options=options,
            provenance=provenance,
            counts=sized.counts,
            parsed=scanned.parsed,
            scheduling=workers.scheduling_s() / elapsed_s if isinstance(workers, Cluster) else None,
            levels=sized.levels,
            dropped={reason: count for reason, count in sorted(scanned.dropped.items()) if count},
            damage=scanned.damage + listing.rejected[:MAX_DAMAGE_LISTED],
            pagerank=convergence,
            files={},
        )
        manifest = seal(manifest, draft, workspace)
        catalogue.publish(draft, workspace, name)
    return manifest


@contextmanager
def _executor(
    settings: BuildSettings, scratch: Path, files: list[Span], sizes: TaskSizes
) -> Iterator[tuple[Executor, Budget, int]]:
    """Local processes or a cluster, with their budget and the size of a batch to parse."""
    total = sum(file.end + OPENING_BYTES for file in files)
    one_of_each_folder = list({file.path.parent: file.path for file in files}.values())
    shares, batch_bytes = total * 4 // sizes.batch_bytes + 1, sizes.batch_bytes
    with executor_for(settings, scratch, one_of_each_folder, shares) as (executor, budget):
        if settings.cluster:
            # Fewer, longer tasks where there is work enough, since each costs the scheduler a moment.
            batch_bytes = min(max(total // (64 * budget.workers), batch_bytes), 16 * batch_bytes)
        yield executor, budget, batch_bytes


def _nothing_to_build(scanned: Scanned) -> NothingToBuildError:
    if scanned.dropped["later_captures"] and not scanned.dropped["earlier_captures"]:
        return NothingToBuildError("no page had been fetched by then; give a later --as-of")
    if scanned.dropped["earlier_captures"]:
        return NothingToBuildError("no page has been fetched since then; give an earlier --since")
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
