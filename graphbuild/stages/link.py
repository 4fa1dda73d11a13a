"""From links between addresses to edges between nodes, and from provisional node numbers to ids.

Each shard writes a *run*: its distinct edges as sorted keys of (target, source).
"""

from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np

from crawler.storage.capture import PERMANENT_REDIRECTS, REDIRECTS
from graphbuild.stages.number import Numbering
from graphbuild.stages.origins import are_real
from graphbuild.stages.scan import LINK_WEIGHT, STRING_COPIES
from graphbuild.storage.columns import LISTED, Array, look_up
from graphbuild.tasks import arrays, bundles
from graphbuild.tasks.bundles import Bundle, gather
from graphbuild.tasks.job import Job, Runner


class Linked(NamedTuple):
    nodes: int
    target_samples: list[int]
    dropped: Counter[str]


class Edges(NamedTuple):
    """Links or edges, as parallel arrays."""

    key: Array
    address: Array  # Of the page that the anchor comes from.
    text: Array
    nofollow: Array

    def distinct(self, is_empty: Array) -> "Edges":
        """One row a key, in key order: nofollow if all its rows are, with the first anchor that is not empty.

        First means by address, then by row. `is_empty` tells which text numbers stand for no text.
        """
        order = np.argsort(self.key).astype(np.uint32)
        starts = arrays.run_starts(self.key[order])
        never = np.uint32(2**32 - 1)
        chosen = arrays.least_rows(np.where(is_empty[self.text], never, self.address)[order], order, starts)
        nofollow = np.logical_and.reduceat(self.nofollow[order], starts)
        return Edges(self.key[chosen], self.address[chosen], self.text[chosen], nofollow)


def link(job: Job, runner: Runner, numbering: Numbering, *, has_aliases: bool) -> Linked:
    """Write the runs, and `ids`: for each provisional number, how many nodes come before it."""
    shards = [numbering] * numbering.shards
    runs = runner.run("Linking nodes", partial(_write_run, job, has_aliases), shards)

    ids = np.zeros(numbering.nodes + 1, np.uint32)
    for shard in range(numbering.shards):
        ids[1:][Bundle(job.path("run", shard))["nodes"]] = 1
    for shard in range(numbering.shards if ids.any() else 0):  # Seeds alone make no graph.
        ids[1:][Bundle(job.path("run", shard))["seeds"]] = 1
    np.cumsum(ids, out=ids)
    bundles.write(job.path("ids"), [{"ids": ids}])
    samples = [target for sample, _ in runs for target in sample]
    return Linked(int(ids[-1]), samples, sum((dropped for _, dropped in runs), Counter[str]()))


def follow_permanent_redirects(job: Job, runner: Runner, numbering: Numbering) -> None:
    """In the paper's graph, which has no aliases, a link to a permanent redirect counts for its end."""
    runner.run("Following redirects", partial(_find_redirects, job), [numbering] * numbering.shards)
    _follow_redirects(job, numbering.shards)


def follow_nothing(job: Job) -> None:
    bundles.write(job.path("chains"), [dict.fromkeys(("from", "node"), np.empty(0, np.uint32))])


def _find_redirects(job: Job, shard: int, numbering: Numbering) -> None:
    links = Bundle(job.path("links", shard))
    addresses, nodes, newest = numbering.of_shard(job, shard)
    rows = newest & np.isin(links["status"], PERMANENT_REDIRECTS) & (links["degree"] == 1)
    targets = links["target"][np.cumsum(links["degree"], dtype=np.int64)[rows] - 1]
    found = {"from": addresses[links["source"][rows]], "to": addresses[targets], "node": nodes[targets]}
    bundles.write(job.path("redirects", shard), [found])


def _follow_redirects(job: Job, shards: int) -> None:
    """Find the node at the end of each chain, by pointer jumping. A chain into a cycle has no end."""
    found = [Bundle(job.path("redirects", shard)) for shard in range(shards)]
    sources = gather(found, "from")
    order = np.argsort(sources)
    sources = sources[order]
    goes_on, following = look_up(sources, gather(found, "to")[order])
    last = np.arange(len(sources), dtype=np.uint32)
    last[goes_on] = following
    for _ in range(len(sources).bit_length()):  # Each round doubles the steps that `last` has followed.
        last = last[last]
    ends = ~goes_on[last]
    bundles.write(
        job.path("chains"), [{"from": sources[ends], "node": gather(found, "node")[order[last[ends]]]}]
    )


def _write_run(
    job: Job, has_aliases: bool, shard: int, numbering: Numbering
) -> tuple[list[int], Counter[str]]:
    links, chains = Bundle(job.path("links", shard)), Bundle(job.path("chains"))
    addresses, nodes, newest = numbering.of_shard(job, shard)
    degrees, statuses = links["degree"], links["status"]

    # 1. A link counts for the node of which its target is an alias, or at which its redirects end.
    redirected, chain = look_up(chains["from"], addresses)
    credited = nodes.copy()
    credited[redirected] = chains["node"][chain]
    targets = credited[links["target"]]
    if has_aliases:
        # A node has the links of one page, and a redirect has none. But the rows of link lists add up.
        is_redirect = np.isin(statuses, list(REDIRECTS))
        owners = credited[links["source"]]
        gives_links = newest & ~is_redirect & (~redirected[links["source"]] | (statuses == LISTED))
        is_node = newest & (links["is_page"] | (is_redirect & (degrees > 0)))
    else:
        own_edge = np.repeat(np.isin(statuses, PERMANENT_REDIRECTS), degrees)  # It keeps the target it names.
        targets[own_edge] = nodes[links["target"][own_edge]]
        owners, gives_links, is_node = nodes[links["source"]], newest, newest & links["is_page"]
    sources = np.repeat(owners, degrees)

    # 2. Drop the links to hosts that cannot exist and those within one node, and merge the rest into edges.
    counting = np.repeat(gives_links, degrees)
    is_real = are_real(job, credited)[links["target"]]
    kept = counting & is_real & (sources != targets)
    bad_links = int((counting & ~is_real).sum())
    dropped = Counter(bad_links=bad_links, self_links=int(counting.sum() - kept.sum()) - bad_links)
    origins = np.repeat(addresses[links["source"]], degrees)
    rows = Edges(
        arrays.pack(targets[kept], sources[kept]), origins[kept], links["text"][kept], links["nofollow"][kept]
    )
    lengths = arrays.byte_lengths(links.strings("texts"))
    edges = rows.distinct(lengths == 0)

    # 3. A page, a seed and an end of an edge become nodes. Read as 32-bit numbers, a key gives both ends.
    used = arrays.sorted_distinct(np.concatenate((owners[is_node], edges.key.view(np.uint32))))
    bundles.write(
        job.path("run", shard), [edges._asdict() | {"nodes": used, "seeds": owners[links["is_seed"]]}]
    )

    # The edges that have one text share its weight.
    shares = STRING_COPIES * lengths // np.maximum(np.bincount(edges.text, minlength=len(lengths)), 1)
    sample = arrays.high(edges.key)[job.sample(LINK_WEIGHT + shares[edges.text], shard)]
    return sample.tolist(), dropped
