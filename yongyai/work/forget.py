"""`forget`: taking a site or a part of one out of a workspace, for good."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from shlex import quote

from msgspec import Struct

from api.settings import Settings
from crawler.common import urls
from crawler.common.errors import FormatError, NotFoundError, YongyaiError
from crawler.common.patterns import Pattern
from crawler.common.text import printable
from crawler.entities import table
from crawler.frontier import erasure
from crawler.journal import Erased, Journal, Lifted
from crawler.storage import repository
from graphbuild.search.update import discard_indexes
from graphbuild.settings import BuildSettings
from graphbuild.snapshot import catalogue
from graphbuild.snapshot.graph import Graph
from graphbuild.stages.cache import Cache
from graphbuild.upkeep import site_files
from graphbuild.upkeep.excision import Excision
from graphbuild.upkeep.site_files import Share
from yongyai.work.build import index
from yongyai.work.console import Console, command, count
from yongyai.work.upkeep import alone_in, catch_up, check_exists

_NAMED = 5


class Forgotten(Struct):
    pattern: str
    pages: int  # In the repository.
    captures: int
    snapshots: list[str]
    done: bool  # False if it was only shown.


def forget(workspace: Path, text: str, console: Console, agrees: Callable[[], bool]) -> Forgotten:
    """Show what would go, and remove it if the user agrees. Each step is safe to do again."""
    check_exists(workspace)
    pattern = Pattern.parse(text)
    with alone_in(workspace) as scratch:
        journal, shares = Journal(workspace), list(site_files.shares_of(workspace, pattern))
        held, unreadable = _snapshots_with(workspace, pattern)
        pages = sorted({url for share in shares for url in share.pages})
        result = Forgotten(
            str(pattern), len(pages), sum(share.captures for share in shares), list(held), False
        )
        _show(workspace, pattern, result, pages, held, console)
        if not agrees():
            return result

        was_indexed = discard_indexes(workspace)
        _clear_cache(workspace, shares)
        journal.forget(pattern)  # From here on nothing brings them back, whatever becomes of the rest.
        table.remove_rows(workspace, pattern)
        catch_up(workspace, console)
        shares = list(
            site_files.shares_of(workspace, pattern)
        )  # The last crawl may have had visits to store.
        for name in held:
            _excise(workspace, name, pattern, scratch / "forget", console)
        sites = (repository.site_of(workspace, share.path) for share in shares)
        erasure.disown_files(workspace, list(filter(None, sites)))
        for share in shares:
            site_files.remove(share, pattern)
        erasure.erase(workspace, pattern)
        catch_up(workspace, console)
        if not unreadable:
            journal.note(Erased(pattern))
    if was_indexed and catalogue.newest(workspace) and not unreadable:
        index(workspace, Settings({}, workspace).get(BuildSettings), console)
    if unreadable:
        raise YongyaiError(
            f"{pattern} is gone from all but {', '.join(unreadable)}, which cannot be read; "
            f"delete that under {workspace / catalogue.GRAPHS}"
        )
    lifting = command(f"forget {quote(str(pattern))} --lift", workspace)
    done = f"Forgot {pattern}" if shares or held else f"Nothing of {pattern} was stored; check its spelling"
    console.report(f"{done}. Nothing will fetch or add it again, until {lifting}.")
    console.report("Exports, copies and the files that you built or added from are as they were.")
    result.done = True
    return result


def lift(workspace: Path, text: str, console: Console) -> None:
    check_exists(workspace)
    pattern = Pattern.parse(text)
    with alone_in(workspace):
        journal = Journal(workspace)
        if pattern not in journal.forgotten:
            raise NotFoundError(f"{pattern} is not forgotten; {command('forget', workspace)} lists what is")
        _clear_cache(workspace, [])
        journal.note(Lifted(pattern))
    console.report(f"{pattern} may be crawled and added again. If it was a seed, give it again.")


def forgotten(workspace: Path) -> list[str]:
    check_exists(workspace)
    return list(map(str, Journal(workspace).forgotten))


def _snapshots_with(workspace: Path, pattern: Pattern) -> tuple[dict[str, int], list[str]]:
    """Those that hold anything of it, with their counts of pages, and those that cannot be read."""
    held: dict[str, int] = {}
    unreadable = []
    for name in catalogue.names(workspace):
        try:
            excision = Excision(Graph.open(workspace, name), pattern)
        except FormatError:
            unreadable.append(name)
        else:
            held |= {name: excision.pages} if excision.is_needed else {}
    return held, unreadable


def _show(
    workspace: Path,
    pattern: Pattern,
    found: Forgotten,
    pages: list[str],
    held: dict[str, int],
    console: Console,
) -> None:
    stored = f"{count(found.pages, 'page')} ({count(found.captures, 'capture')})"
    console.report(
        printable(f"{pattern} has {stored} in the repository of {workspace}{':' if pages else '.'}")
    )
    for url in pages[:_NAMED]:
        console.report(printable(f"  {urls.readable(url)}"))
    if len(pages) > _NAMED:
        console.report(f"  and {len(pages) - _NAMED:,} more")
    for name, number in held.items():
        part = count(number, "page") if number else "addresses"
        console.report(f"Graph {name} has {part} of it, and would be made again, or removed if that is all.")
    with suppress(YongyaiError):
        for url in Excision(Graph.open(workspace), pattern).copies()[:_NAMED]:
            console.report(printable(f"{urls.readable(url)} is the same page and would stay; forget it too."))
    if pattern.prefix == "/" and not pattern.has_subdomains:
        subdomains = Pattern(pattern.host, has_subdomains=True)
        sites = filter(
            None, (repository.site_of(workspace, path) for path in repository.site_files(workspace))
        )
        hosts = {urls.host(f"http://{site}/") for site in sites} - {pattern.host}
        if others := sum(map(subdomains.touches, hosts)):
            console.report(f"{count(others, 'subdomain')} of it would stay; '{subdomains}' takes those too.")
    console.report("Other sites' links to it would stay.")


def _clear_cache(workspace: Path, shares: list[Share]) -> None:
    """Of what was parsed, only that of the repository's other files is known to be free of it."""
    cache = Cache(workspace)
    affected = {cache.spell(share.path.resolve()) for share in shares}
    cache.keep_only({entry.name for entry in cache.of_repository(but=affected)})
    shutil.rmtree(workspace / catalogue.CACHE / "results", ignore_errors=True)


def _excise(workspace: Path, name: str, pattern: Pattern, scratch: Path, console: Console) -> None:
    scratch.mkdir()
    with console.status_line() as show:
        settings = Settings({}, workspace).get(BuildSettings)
        excision = Excision(Graph.open(workspace, name), pattern)
        excision.carry_out(scratch, settings, lambda stage, done, total: show(f"{name}: {stage}"))
    shutil.rmtree(scratch)
    if name not in catalogue.names(workspace):
        console.report(f"Graph {name} had nothing else, and is removed.")
