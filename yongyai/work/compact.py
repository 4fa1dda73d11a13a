"""`compact`: freeing old snapshots, stale cache and repeated bodies."""

import shutil
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec import Struct

from api.settings import CompactSettings
from crawler.common.errors import FormatError
from crawler.common.workers import Workers, available_cores
from crawler.frontier import erasure
from crawler.storage import repository
from graphbuild.search.update import stale_indexes
from graphbuild.snapshot import catalogue
from graphbuild.snapshot.graph import Graph
from graphbuild.stages.cache import Cache
from graphbuild.upkeep import site_files
from graphbuild.upkeep.site_files import Moment, Saving
from yongyai.work.console import Console, command, count
from yongyai.work.upkeep import alone_in, catch_up, check_exists

_FILES_A_TASK = 64


class Compaction(Struct):
    snapshots: list[str]
    repeated_bodies: int
    old_captures: int
    bytes: int  # Freed, or with `dry_run` an estimate.


def compact(workspace: Path, settings: CompactSettings, console: Console) -> Compaction:
    """Each file is replaced in one step, and nothing depends on another's having been."""
    check_exists(workspace)
    with alone_in(workspace), Workers(available_cores()) as workers:
        if not settings.dry_run:
            catch_up(workspace, console)
        before = _size(workspace)
        old = catalogue.superseded(workspace, settings.keep, named_too=settings.drop_named)
        pinned = _pinned(workspace, old) if settings.drop_history else None
        sites = {
            path: site
            for path in repository.site_files(workspace)
            if (site := repository.site_of(workspace, path))
        }

        def work_on(paths: list[Path], stage: str, *, for_real: bool) -> dict[Path, Saving]:
            tasks = [(path, pinned(path) if pinned else None) for path in paths]
            groups = [tasks[at : at + _FILES_A_TASK] for at in range(0, len(tasks), _FILES_A_TASK)]
            savings: list[Saving] = []
            with console.status_line() as show:
                for done in workers.map(partial(site_files.compact_all, for_real=for_real), groups):
                    savings += done
                    show(f"{stage} {len(savings) / len(paths):.0%}")
            return dict(zip(paths, savings, strict=True))

        savings = work_on(list(sites), "Reading the repository", for_real=False)
        shrinking = [path for path, saving in savings.items() if saving.bytes]
        cache = Cache(workspace)
        fresh = _fresh_entries(cache, shrinking)
        stale = [path for path in cache.folder.glob("*") if path.name.partition(".")[0] not in fresh]
        staying = set(catalogue.names(workspace)) - set(old)
        folders = [workspace / catalogue.CACHE / "results", *stale_indexes(workspace, staying)]
        result = _show(workspace, old, [*stale, *folders], savings, console)
        if settings.dry_run:
            return result

        for name in old:
            catalogue.remove(workspace, name)
        cache.keep_only(fresh)
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)
        if shrinking:
            repository.create(workspace)
            erasure.disown_files(workspace, [sites[path] for path in shrinking])
            work_on(shrinking, "Writing the repository", for_real=True)
            catch_up(workspace, console)
    result.bytes = max(before - _size(workspace), 0)
    console.report(f"Freed {_megabytes(result.bytes)}.")
    return result


def _pinned(workspace: Path, going: list[str]) -> Callable[[Path], set[Moment]]:
    """For a file of the repository, the captures that the snapshots which stay were built from."""
    by_file: dict[Path, set[Moment]] = defaultdict(set)
    for name in catalogue.names(workspace):
        if name not in going:
            try:
                graph = Graph.open(workspace, name)
            except FormatError as error:
                raise FormatError(f"{error}; or delete that graph, or leave out --drop-history") from None
            paths = [workspace / file.path for file in graph.inputs]
            for id, (date, input) in zip(
                graph.captured, graph.captures[["date", "input"]].tolist(), strict=True
            ):
                by_file[paths[input]].add((graph.url(id), date))
    return lambda path: by_file[path]


def _fresh_entries(cache: Cache, shrinking: list[Path]) -> set[str]:
    """The cached batches of which a build of the repository could still make use."""
    changing = {cache.spell(path.resolve()) for path in shrinking}
    return {entry.name for entry in cache.of_repository(but=changing)}


def _show(
    workspace: Path, old: list[str], stale: list[Path], savings: dict[Path, Saving], console: Console
) -> Compaction:
    graphs = {name: _size(workspace / catalogue.GRAPHS / name) for name in old}
    cache_bytes, repository_bytes = sum(map(_size, stale)), sum(each.bytes for each in savings.values())
    repeated, dropped = (
        sum(getattr(each, name) for each in savings.values()) for name in ("repeated", "old")
    )
    total = sum(graphs.values()) + cache_bytes + repository_bytes
    console.report(f"To be freed: about {_megabytes(total)}.")
    for name, size in graphs.items():
        console.report(f"  Graph {name}: {_megabytes(size)}")
    console.report(f"  Stale cache: {_megabytes(cache_bytes)}")
    history = f", and {count(dropped, 'old capture')} with the dates of old visits" if dropped else ""
    console.report(f"  {count(repeated, 'repeated answer')}{history}: {_megabytes(repository_bytes)}")
    if damaged := [path for path, saving in savings.items() if saving.is_damaged]:
        naming = command("build", workspace)
        console.report(f"Left as they are: {count(len(damaged), 'damaged file')}, which {naming} names.")
    return Compaction(old, repeated, dropped, total)


def _size(path: Path) -> int:
    files = [path] if path.is_file() else [each for each in path.rglob("*") if each.is_file()]
    return sum(file.stat().st_size for file in files)


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 100_000 else f"{size / 1e3:,.0f} KB"
