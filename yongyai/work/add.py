"""`add`: taking other workspaces and archives into the repository."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from api.workspace.demo_mark import refuse_demo
from crawler.common.errors import UsageError, YongyaiError
from crawler.entities import table
from crawler.journal import Added, Journal
from crawler.seeds.lists import Listed
from crawler.storage import repository
from graphbuild.readers.inputs import find_inputs, spelled
from graphbuild.upkeep.adding import Adder
from yongyai.work.console import Console, count, tally
from yongyai.work.upkeep import alone_in, catch_up

_NAMED = 10


class Addition(Struct):
    captures: int  # Those that were new.
    sites: int  # Whose files have grown.
    left_out: dict[str, int]


def add(workspace: Path, sources: Sequence[str], console: Console) -> Addition:
    if not (paths := list(map(Path, sources))):
        raise UsageError("name a workspace, or WARC or WebBase files or folders, to add")
    refuse_demo(workspace)
    files = find_inputs(workspace, paths)
    if any(file.path.is_relative_to(workspace.resolve() / "repository") for file in files):
        raise UsageError(f"{workspace} cannot be added to itself; name the workspace to add to with -d")
    theirs = [Journal(path) for path in paths if (path / "repository").is_dir()]
    seeds = [seed for journal in theirs for seed in journal.seeds]
    rows = [
        row for journal in theirs for row in table.rows_in(journal.workspace) or map(Listed, journal.seeds)
    ]
    workspace.mkdir(parents=True, exist_ok=True)
    with alone_in(workspace):
        catch_up(
            workspace, console, even_without_database=True
        )  # It cuts off what a crash left half written.
        repository.create(workspace)
        journal = Journal(workspace)
        adder = Adder(workspace, journal.forgotten)
        with console.status_line() as show:
            adder.add(files, lambda done, total: show(f"Adding {done / max(total, 1):.0%}"))
        if is_usable := adder.captures or adder.left_out["there_already"] or adder.left_out["forgotten"]:
            adder.remarks += table.add_seeds(workspace, rows, journal.seeds, journal.forgotten)
            journal.note_seeds(seeds)
            known = {name for event in journal.events if isinstance(event, Added) for name in event.sources}
            names = [spelled(Path(path.resolve().name)) for path in paths]
            if adder.captures or not known.issuperset(names):
                journal.note(Added(names))
            catch_up(workspace, console)
            journal.note_outcomes()
    for remark in adder.remarks[:_NAMED]:
        console.say(f"{remark}.")
    if not is_usable:
        causes = tally(adder.left_out) or "there are no records"
        raise YongyaiError(f"nothing could be added ({causes}); name workspaces, or WARC or WebBase files")
    console.report(f"Added {count(adder.captures, 'capture')} to {count(len(adder.grown_sites), 'site')}.")
    if left_out := tally(adder.left_out):
        console.report(f"Left out: {left_out}.")
    return Addition(adder.captures, len(adder.grown_sites), dict(+adder.left_out))
