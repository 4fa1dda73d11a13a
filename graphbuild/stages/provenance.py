"""How a snapshot's captures were made, as the workspace's journal tells it."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from crawler.common.dates import moment
from crawler.common.files import write_json
from crawler.journal import Added, Began, Ended, Event, Journal, release
from crawler.storage.capture import NO_DATE
from graphbuild.snapshot.graph import Graph
from graphbuild.snapshot.manifest import MANIFEST, Manifest, Provenance
from graphbuild.storage.columns import CAPTURE, CONFIRMED_FILE, map_column


def provenance_of(journals: Sequence[Journal], until: int, snapshot: Path) -> Provenance:
    """The last of the `journals` that has a run tells the settings and the ending."""
    events: list[Event] = [event for journal in journals for event in journal.events if event.time <= until]
    runs = [event for event in events if isinstance(event, Began)]
    last = next((event for event in reversed(events) if isinstance(event, Began | Ended)), None)
    ending = None if last is None else "unfinished"
    if isinstance(last, Ended):
        ending = "incomplete" if last.unreached and last.ending == "finished" else last.ending
    dates = map_column(snapshot / CONFIRMED_FILE, "<i8")
    dates = dates[(dates != NO_DATE) & map_column(snapshot / "captures.bin", CAPTURE)["fetched"]]
    # A journal that was made from an older workspace's database tells of no run before its last.
    is_whole = isinstance(next((e for e in events if isinstance(e, Began | Ended)), None), Began)
    return Provenance(
        release=release(),
        crawled_with=list(dict.fromkeys(run.release for run in runs)),
        settings=runs[-1].settings if runs else {},
        crawl_began=moment(runs[0].time) if is_whole else None,
        first_confirmed=moment(dates.min()) if len(dates) else None,
        last_confirmed=moment(dates.max()) if len(dates) else None,
        rounds=sum(run.new_round for run in runs) if is_whole else None,
        ending=ending,
        added=list(dict.fromkeys(name for e in events if isinstance(e, Added) for name in e.sources)),
        forgotten=sum(len(journal.forgotten) for journal in journals),
    )


def with_seeds_counted(manifest: Manifest, snapshot: Path) -> Manifest:
    """Add to a finished snapshot's manifest how many seeds it has, and how many of them gave a page."""
    graph = Graph(snapshot)
    if not graph.seeds:
        return manifest
    # A seed's scheme may only have been assumed. In the paper's graph, one that redirects is that redirect.
    ids = (graph.find(seed.partition("://")[2]) for seed in graph.seeds)
    fetched = sum(id is not None and (graph.node(id).status or 400) < 400 for id in ids)
    made = msgspec.structs.replace(manifest.provenance, seeds=len(graph.seeds), seeds_fetched=fetched)
    write_json(snapshot / MANIFEST, manifest := msgspec.structs.replace(manifest, provenance=made))
    return manifest
