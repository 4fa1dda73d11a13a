"""Making a snapshot again without some pages.

It is made from itself, and not from its captures. So all else in it stays as it was published, by the rules
of its own release, and even if its inputs are gone.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawler.aliases.spelling import spell
from crawler.common import urls
from crawler.common.patterns import Pattern
from crawler.common.workers import OverLimitError, Workers, available_cores
from crawler.parse.page import parse
from crawler.seeds.outcomes import without_covered
from graphbuild.analysis.archive import Archive
from graphbuild.settings import BuildSettings
from graphbuild.snapshot import catalogue
from graphbuild.snapshot.graph import Graph, open_url_database
from graphbuild.snapshot.manifest import Options
from graphbuild.stages.pipeline import finish, seal, write_graph
from graphbuild.stages.read import Scanned
from graphbuild.stages.seeds import Listing
from graphbuild.storage.columns import (
    FACTS_FILE,
    IDLE_FILE,
    UNLINKED_FILE,
    AliasReason,
    Array,
    Strings,
    index_type,
)
from graphbuild.tasks.job import Job, Progress, Runner
from graphbuild.tasks.memory import divide
from graphbuild.upkeep.retelling import tables_of

_CHUNK = 1 << 16
_LINKERS_READ = 20
_COPIES = "spelling", "parameter", "canonical"


class Excision:
    """A node that other pages link to stays, as one that was never fetched."""

    def __init__(self, graph: Graph, pattern: Pattern) -> None:
        self._graph, self._pattern = graph, pattern
        self._nodes = self._covered(graph.urls, graph.num_nodes)
        aliases = graph.aliases
        self._aliases = self._covered(aliases.urls, len(aliases.nodes)) if aliases else np.empty(0, np.int64)
        self.pages = int(np.isin(self._nodes, graph.captured).sum())

    @property
    def is_needed(self) -> bool:
        graph, covers = self._graph, self._pattern.covers
        # An alias of another kind may come from other sites' links alone.
        learnt = AliasReason.WRAPPER, AliasReason.SPELLING
        has_aliases = graph.aliases and any(graph.aliases.reasons[row] not in learnt for row in self._aliases)
        has_answers = any(covers(line.partition("\t")[0]) for line in self._unlinked())
        return bool(self.pages or has_aliases or has_answers or self._listing() != _listing_of(graph))

    def copies(self) -> list[str]:
        """The addresses outside the pattern that give one of its pages, and not a redirect to it."""
        graph, found = self._graph, set()
        with_aliases = (
            {graph.aliases.nodes[row] for row in self._aliases.tolist()} if graph.aliases else set()
        )
        for id in with_aliases | set(np.intersect1d(self._nodes, graph.captured).tolist()):
            if graph.node(id).merged:
                copies = (each.url for each in graph.alias_rows(id) if each.reason in _COPIES)
                found.update([graph.url(id), *copies])
        return sorted(url for url in found if not self._pattern.covers(url))

    def carry_out(self, scratch: Path, settings: BuildSettings, progress: Progress) -> None:
        """Replace the snapshot, or remove it if nothing is left. The caller holds the build's lock."""
        graph, manifest = self._graph, self._graph.manifest
        budget = divide(
            settings.memory, min(settings.workers or available_cores(), graph.num_edges // 100_000 + 1)
        )
        job, options = Job(scratch, budget.partition_weight), Options(compress=manifest.options.compress)
        with Workers(budget.workers) as workers:
            names = workers.submit(_as_linked, graph.folder, self._redirected_to(), self._nodes).result()
            tables = list(tables_of(job, graph, self._nodes, names))
            scanned = Scanned(tables, manifest.counts.records, 0, Counter(), [])
            sized = (
                write_graph(job, Runner(workers, progress), scanned, options, self._listing(), as_it_is=True)
                if tables
                else None
            )
        if sized is None:
            catalogue.remove(graph.workspace, graph.name)
            return
        draft, convergence = finish(job, sized, budget, options, progress)
        self._carry_over(draft)
        counts = msgspec.structs.replace(sized.counts, aliases=self._carry_aliases_over(draft, names))
        made = manifest.provenance
        manifest = msgspec.structs.replace(
            manifest,
            counts=counts,
            levels=sized.levels,
            pagerank=convergence,
            dropped=dict(Counter(manifest.dropped) + Counter(forgotten=self.pages)),
            provenance=msgspec.structs.replace(
                made, forgotten=made.forgotten + 1, seeds=None, seeds_fetched=None
            ),
        )
        seal(manifest, draft, graph.workspace)
        catalogue.replace(draft, graph.workspace, graph.name)

    def _covered(self, addresses: Strings, count: int) -> Array:
        def rows() -> Iterator[int]:
            for first in range(0, count, _CHUNK):
                chunk = addresses.to_arrow(first, min(first + _CHUNK, count))
                may_be = pc.match_substring(chunk, self._pattern.host).to_numpy(zero_copy_only=False)
                near = (first + np.flatnonzero(may_be)).tolist()
                yield from (row for row in near if self._pattern.covers(addresses[row]))

        return np.fromiter(rows(), np.int64)

    def _redirected_to(self) -> list[int]:
        """The covered nodes whose paths may be known only from the site's redirects or canonical links."""
        graph, covered = self._graph, set(self._nodes.tolist())
        if (aliases := graph.aliases) is None:
            return []
        pairs = ((aliases.nodes[row], aliases.urls[row]) for row in self._aliases.tolist())
        return sorted(
            {id for id, url in pairs if id in covered and spell(url).stem != spell(graph.url(id)).stem}
        )

    def _listing(self) -> Listing:
        whole, entities = _listing_of(self._graph), []
        for entity in whole.entities:
            if kept := [each for each in entity.prefixes if not self._pattern.covers(each.url)]:
                entities.append(msgspec.structs.replace(entity, prefixes=kept))
        return Listing(without_covered(whole.seeds, self._pattern), entities)

    def _unlinked(self) -> list[str]:
        path = self._graph.folder / UNLINKED_FILE
        return (
            path.read_text().splitlines(keepends=True) if UNLINKED_FILE in self._graph.manifest.files else []
        )

    def _carry_over(self, draft: Path) -> None:
        graph, covers = self._graph, self._pattern.covers
        if graph.facts is None:  # Format 1 has none, and zeros would pass for digests.
            (draft / FACTS_FILE).unlink()
        (draft / "inputs.json").write_bytes(msgspec.json.encode(graph.inputs))
        if lines := [line for line in self._unlinked() if not covers(line.partition("\t")[0])]:
            with (draft / UNLINKED_FILE).open("a") as file:
                file.writelines(lines)

    def _carry_aliases_over(self, draft: Path, names: dict[int, str]) -> int:
        if (aliases := self._graph.aliases) is None:
            return 0
        database = open_url_database(draft)

        def renumbered(nodes: memoryview) -> Array:
            old, places = np.unique(np.asarray(nodes), return_inverse=True)
            found = (database.get((names.get(id) or self._graph.url(id)).encode()) for id in old.tolist())
            ids: Array = np.array([int.from_bytes(id, "little") if id else -1 for id in found], np.int64)[
                places
            ]
            return ids

        nodes, keyed = renumbered(aliases.nodes), renumbered(aliases.keyed_nodes)
        database.close()
        nodes[self._aliases] = -1
        kept = nodes >= 0
        addresses = aliases.urls.to_arrow(0, len(nodes)).filter(pa.array(kept))
        columns = {
            "aliases.idx": np.cumsum([0, *pc.binary_length(addresses).to_pylist()]).astype("<u8"),
            "alias_nodes.bin": nodes[kept].astype("<u4"),
            "alias_reasons.bin": np.frombuffer(aliases.reasons, np.uint8)[kept],
            "alias_order.bin": np.argsort(nodes[kept], kind="stable").astype("<u4"),
            "spelling_keys.bin": np.asarray(aliases.keys)[keyed >= 0],
            "spelling_nodes.bin": keyed[keyed >= 0].astype("<u4"),
        }
        columns["aliases.idx"] = columns["aliases.idx"].astype(index_type(int(columns["aliases.idx"][-1])))
        for name, values in columns.items():
            values.tofile(draft / name)
        (draft / "aliases.bin").write_text("".join(addresses.to_pylist()))
        touches = self._pattern.touches
        idle = {
            host: rules for host, rules in aliases.idle.items() if not touches(urls.host(f"http://{host}/"))
        }
        (draft / IDLE_FILE).write_bytes(msgspec.json.encode(idle, order="deterministic"))
        return int(kept.sum())


def _listing_of(graph: Graph) -> Listing:
    return Listing(graph.judged_seeds, graph.entities.listed if "entity" in graph.manifest.levels else [])


def _as_linked(folder: Path, nodes: list[int], covered: Array) -> dict[int, str]:
    """Name some nodes as the pages that stay have linked to them. This parses, so run it in a worker."""
    graph = Graph(folder)
    archive, names = Archive(graph), {}
    for id in nodes:
        for source in np.setdiff1d(graph.backlinks(id), covered)[:_LINKERS_READ].tolist():
            try:
                links = [link for capture in archive.captures(source) for link in parse(capture).links]
            except OverLimitError:
                continue
            own_host = urls.host(graph.url(id))
            if name := next((u for u in links if urls.host(u) == own_host and graph.node_of(u) == id), None):
                names[id] = name
                break
    return names
