"""Numbering every address and node in URL order, and choosing each address's newest capture.

Consecutive tables form a *shard*, and the URL space is cut into *ranges*. Each shard sorts its addresses
and sends each range its slice. Each range numbers what it gets, and sends the numbers back. Node numbers
are provisional: they have gaps where only a superseded capture or a redirected link names a node.
"""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawler.common.errors import YongyaiError
from crawler.storage.capture import NO_DATE
from graphbuild.snapshot.manifest import Options
from graphbuild.stages.pointers import gather_pointers
from graphbuild.stages.read import ScannedTable
from graphbuild.stages.scan import LINK_WEIGHT, STRING_COPIES, STRING_WEIGHT
from graphbuild.storage.columns import LISTED, SCORED_CAPTURE, Array
from graphbuild.storage.counting import RowKind, settle
from graphbuild.tasks import arrays, bundles
from graphbuild.tasks.bundles import Bundle, gather, gather_indices, gather_strings
from graphbuild.tasks.job import Job, Runner, splitters

MAX_ADDRESSES = 2**32 - 1
# In place of "?", this sorts the addresses of one node together, and the nodes in their own order.
QUERY_MARK = "\0"


@dataclass(frozen=True)
class Numbering:
    """A range's numbers count from its `first_*`. One node's addresses may run on through several ranges."""

    shards: int
    first_address: list[int]
    first_node: list[int]
    continues: list[bool]  # Whether the range's first node is the last of the range before.
    nodes: int
    dropped: Counter[str]

    def of_shard(self, job: Job, shard: int) -> tuple[Array, Array, Array]:
        """The address and node numbers of a shard's keys, and which of its captures count."""
        replies = [Bundle(job.path("numbers", index), shard) for index in range(len(self.first_node))]
        sizes = [len(reply["node"]) for reply in replies]
        addresses = gather(replies, "address") + np.repeat(np.array(self.first_address, np.uint32), sizes)
        nodes = gather(replies, "node") + np.repeat(np.array(self.first_node, np.uint32), sizes)
        return addresses, nodes, gather(replies, "newest")[Bundle(job.path("links", shard))["sent_as"]]


class _NumberedRange(NamedTuple):
    addresses: int
    nodes: int
    first_key: str
    last_key: str
    dropped: Counter[str]


def number(job: Job, runner: Runner, tables: list[ScannedTable], options: Options) -> Numbering:
    keep_query = options.keep_query
    shards = _shards(tables, job.partition_weight)
    samples = (_sample_keys(job, seed, table, keep_query) for seed, table in enumerate(tables))
    cuts = splitters([key for sample in samples for key in sample])
    runner.run("Sorting URLs", partial(_sort_shard, job, cuts, keep_query), shards)
    ranges = runner.run(
        "Numbering URLs", partial(_number_range, job, options.period), [len(shards)] * (len(cuts) + 1)
    )

    first_address, first_node, continues = [], [], []
    addresses, nodes, last_key = 0, 0, None
    for numbered in ranges:
        continues.append(numbered.first_key == last_key)
        nodes -= continues[-1]
        first_address.append(addresses)
        first_node.append(nodes)
        addresses, nodes, last_key = addresses + numbered.addresses, nodes + numbered.nodes, numbered.last_key
    if addresses > MAX_ADDRESSES:
        raise YongyaiError(f"the inputs name over {MAX_ADDRESSES:,} URLs; build them in parts")
    dropped = sum((numbered.dropped for numbered in ranges), Counter[str]())
    return Numbering(len(shards), first_address, first_node, continues, nodes, dropped)


def merge_captures(nodes: Array, captures: Array, titles: pa.Array) -> tuple[Array, Array, pa.Array]:
    """Reduce captures in address order to one a node: its first page, else first 2xx, else first.

    Until the snapshot is written, `merged` counts a row's pages. So merging merged rows again is right.
    """
    starts = arrays.run_starts(nodes)
    preference = 2 - captures["fetched"].astype(np.uint8) - (captures["merged"] > 0)  # 0 for a page.
    chosen = arrays.least_rows(preference, np.arange(len(nodes)), starts)
    merged = captures[chosen]
    merged["merged"] = np.add.reduceat(captures["merged"], starts)
    merged["seed"] = np.logical_or.reduceat(captures["seed"], starts)
    merged["confirmed"] = np.maximum.reduceat(captures["confirmed"], starts)
    merged["topic"] = np.fmax.reduceat(captures["topic"], starts)
    return nodes[starts], merged, titles.take(chosen)


def _shards(tables: list[ScannedTable], limit: int) -> list[list[ScannedTable]]:
    shards: list[list[ScannedTable]] = []
    room = 0
    for table in tables:
        if table.weight > room:
            shards.append([])
            room = limit
        shards[-1].append(table)
        room -= table.weight
    return shards


def _marked(keys: pa.Array, keep_query: bool) -> pa.Array:
    return keys if keep_query else pc.replace_substring(keys, "?", QUERY_MARK, max_replacements=1)


def _sample_keys(job: Job, seed: int, table: ScannedTable, keep_query: bool) -> list[str]:
    bundle = Bundle(table.path)
    keys = bundle.strings("keys")
    weights = STRING_WEIGHT + STRING_COPIES * arrays.byte_lengths(keys)
    titles = arrays.byte_lengths(bundle.strings("titles"))
    np.add.at(weights, bundle["source"], LINK_WEIGHT + STRING_COPIES * titles)
    sample: list[str] = _marked(keys.take(job.sample(weights, seed)), keep_query).to_pylist()
    return sample


def _sort_shard(job: Job, cuts: list[str], keep_query: bool, shard: int, members: list[ScannedTable]) -> None:
    """Write the shard's links between its own sorted keys, and a bundle of keys and captures a range."""
    tables = [Bundle(member.path) for member in members]
    keys, ranks = arrays.rank_strings(_marked(gather_strings(tables, "keys"), keep_query))
    texts, text_numbers = arrays.distinct(gather_strings(tables, "texts"))
    sources = ranks[gather_indices(tables, "source", into="keys")]
    captures = gather(tables, "captures").view(SCORED_CAPTURE)
    inputs = (member.inputs[table.captures["input"]] for member, table in zip(members, tables, strict=True))
    captures["input"] = np.concatenate(list(inputs))
    order = np.argsort(sources, kind="stable")
    links = {
        "source": sources,
        "degree": gather(tables, "degree"),
        "status": captures["status"].copy(),
        "is_page": captures["merged"] > 0,
        "is_seed": captures["kind"] == RowKind.SEED,
        "sent_as": arrays.inverse(order),
        "target": ranks[gather_indices(tables, "target", into="keys")],
        "text": text_numbers[gather_indices(tables, "text", into="texts")],
        "nofollow": gather(tables, "nofollow"),
        "texts": texts,
        "pointers": gather_pointers(tables, ranks),
    }
    bundles.write(job.path("links", shard), [links])

    sources, captures, titles = sources[order], captures[order], gather_strings(tables, "titles").take(order)

    def for_range(first: int, stop: int) -> bundles.Arrays:
        rows = slice(*sources.searchsorted(np.array([first, stop], np.uint32)).tolist())
        return {
            "keys": keys[first:stop],
            "source": sources[rows] - first,
            "captures": captures[rows],
            "titles": titles[rows],
        }

    bounds = [0, *(bisect_left(keys, cut, key=lambda key: key.as_py()) for cut in cuts), len(keys)]
    bundles.write(job.path("keys", shard), (for_range(*pair) for pair in pairwise(bounds)))


def _number_range(job: Job, period: tuple[int, int], index: int, shards: int) -> _NumberedRange:
    """Write the range's nodes with their captures, and a bundle of numbers a shard."""
    slices = [Bundle(job.path("keys", shard), index) for shard in range(shards)]
    # 1. Number the addresses in URL order. Neighbours that differ only after QUERY_MARK share a node.
    keys, addresses = arrays.rank_strings(gather_strings(slices, "keys"))
    keys = arrays.before(keys, QUERY_MARK)
    starts = arrays.string_run_starts(keys)
    keys, nodes = keys.take(starts), arrays.run_numbers(starts, len(keys))

    # 2. Choose each address's capture, note its very last attempt, and merge the captures of each node.
    sources = addresses[gather_indices(slices, "source", into="keys")]
    captures = gather(slices, "captures").view(SCORED_CAPTURE)
    winners, confirmed, last, dropped = settle(sources, captures, period)
    kept = captures[winners]
    kept["confirmed"] = np.where(kept["kind"] == RowKind.FORBIDDEN, NO_DATE, confirmed)
    kept["last_date"] = captures["last_date"][last]
    # An error that was found unchanged is still that error.
    is_same_error = (captures["kind"][last] == RowKind.SAME) & ~kept["fetched"]
    kept["last_status"] = np.where(is_same_error, kept["status"], captures["last_status"][last])
    kept["seed"] |= np.isin(sources[winners], sources[captures["seed"]]) & (kept["kind"] > RowKind.CUT)
    kept["seed"] |= np.isin(sources[winners], sources[captures["kind"] == RowKind.SEED])
    captured, merged, titles = merge_captures(
        nodes[sources[winners]], kept, gather_strings(slices, "titles").take(winners)
    )
    described = {"keys": keys, "node": captured, "captures": merged, "titles": titles}
    bundles.write(job.path("range", index), [described])

    # 3. Tell each shard the numbers of its keys, and which of its captures count.
    newest = captures["status"] == LISTED  # Rows of link lists add up: nothing supersedes them.
    newest[winners] = True
    replies = zip(_split(addresses, slices, "keys"), _split(newest, slices, "source"), strict=True)
    bundles.write(
        job.path("numbers", index),
        ({"address": own, "node": nodes[own], "newest": counting} for own, counting in replies),
    )
    return _NumberedRange(len(nodes), len(keys), keys[0].as_py(), keys[-1].as_py(), Counter(dropped))


def _split(values: Array, parts: list[Bundle], like: str) -> list[Array]:
    return np.split(values, np.cumsum([len(part.strings(like)) for part in parts[:-1]], dtype=np.int64))
