"""Giving each address that has no evidence of its own to the page that it most likely spells.

Addresses that differ only in what is idle on their host have one *key*. An address on a host of one origin
and no rules, with at most one parameter and no mark that may be escaped, can share its key with no other.
So it is passed over.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from crawler.aliases.comparison import MISSING
from crawler.aliases.evidence import Idle
from crawler.aliases.spelling import EITHER_WAY, spell, without_idle
from crawler.common import urls
from graphbuild.stages.aliases import buckets
from graphbuild.stages.aliases.classes import PAIR, Classes, pairs_of
from graphbuild.stages.number import Numbering
from graphbuild.stages.origins import Origin, hosts_of_several_origins
from graphbuild.storage.columns import AliasReason, Array
from graphbuild.tasks import arrays, bundles
from graphbuild.tasks.bundles import Bundle
from graphbuild.tasks.job import Job, Runner

ROW_WEIGHT = 120

# What is known of an address, in the order of who leads a key. Below these, the number of its page's class.
_MISSING, _POINTS, _NOTHING = 2**32, 2**32 + 1, 2**32 + 2
_ROW = np.dtype([("address", "<u4"), ("known", "<i8"), ("has_query", "?"), ("has_idle", "?")])
_CHUNK = 1 << 16


class _Range(NamedTuple):
    first: int
    spans: list[tuple[int, int]]  # Of the addresses that may have other spellings, whatever their query.
    idle: dict[str, Idle]


def attach(
    job: Job,
    runner: Runner,
    numbering: Numbering,
    origins: list[list[Origin]],
    idle: dict[str, Idle],
    classes: Classes,
    pointing: Array,
) -> tuple[Array, int]:
    """Return the pairs, and the number of buckets. Each writes who leads each key with a query."""
    bundles.write(job.path("classes"), [classes._asdict() | {"pointing": pointing.copy()}])
    hosts = hosts_of_several_origins(origins) | idle.keys()
    ranges = [
        _Range(
            first,
            [(origin.first, origin.stop) for origin in own if origin.host in hosts],
            {origin.host: idle[origin.host] for origin in own if origin.host in idle},
        )
        for first, own in zip(numbering.first_node, origins, strict=True)
    ]
    counts = runner.run("Comparing spellings", partial(_send, job), ranges)
    parts = buckets.cut(job, ROW_WEIGHT * sum(counts))
    runner.run("Comparing spellings", partial(_attach, job, np.flatnonzero(counts).tolist()), parts)
    pairs = [Bundle(job.path("spelled", index))["pairs"].view(PAIR) for index in range(len(parts))]
    return np.concatenate([np.empty(0, PAIR), *pairs]), len(parts)


def _send(job: Job, index: int, own: _Range) -> int:
    numbered = Bundle(job.path("range", index))
    keys = numbered.strings("keys")
    chosen = pc.match_substring_regex(keys, rf"&|\?$|{EITHER_WAY}").to_numpy(zero_copy_only=False).copy()
    for first, stop in own.spans:
        chosen[first:stop] = True
    if not len(places := np.flatnonzero(chosen)):
        return 0

    rows, digests, default = np.empty(len(places), _ROW), np.empty(len(places), np.int64), Idle()
    for start in range(0, len(places), _CHUNK):
        chunk = slice(start, start + _CHUNK)
        reduced = [_reduce(key, own.idle, default) for key in keys.take(places[chunk]).to_pylist()]
        digests[chunk], rows["has_query"][chunk], rows["has_idle"][chunk] = zip(*reduced, strict=True)
    rows["address"] = places + own.first
    rows["known"] = _known(job, numbered, own.first, len(keys))[places]
    order = np.argsort(digests, kind="stable")
    bundles.write(job.path("spellings", index), [{"digest": digests[order], "rows": rows[order]}])
    return len(rows)


def _reduce(key: str, by_host: dict[str, Idle], default: Idle) -> tuple[int, bool, bool]:
    spelling = spell(urls.from_sort_key(key))
    idle = by_host.get(spelling.host, default)
    parameters = spelling.parameters
    has_idle = bool(parameters) and without_idle(parameters, idle.rules_on(spelling.path)) != parameters
    return idle.key(spelling), bool(parameters), has_idle


def _known(job: Job, numbered: Bundle, first: int, size: int) -> Array:
    so_far = Bundle(job.path("classes"))
    known = np.full(size, _NOTHING)
    statuses = numbered.captures["status"]
    pages = numbered["node"][(statuses >= 200) & (statuses < 300)]
    known[pages] = Classes(so_far["members"], so_far["least"]).of_addresses(pages + np.uint32(first))
    known[numbered["node"][numbered.captures["content"] == MISSING]] = _MISSING
    own = slice(*so_far["pointing"].searchsorted(np.array([first, first + size], np.uint32)))
    known[so_far["pointing"][own] - first] = _POINTS
    return known


def _attach(job: Job, senders: list[int], index: int, bucket: buckets.Bucket) -> None:
    slices = buckets.slices(job, "spellings", senders, bucket)
    digests = np.concatenate([file["digest"][rows] for file, rows in slices])
    rows = np.concatenate([file["rows"].view(_ROW)[rows] for file, rows in slices])
    order = np.lexsort((rows["address"], rows["known"], digests))
    digests, rows = digests[order], rows[order]
    starts = arrays.run_starts(digests)
    key_of_row = arrays.run_numbers(starts, len(rows))
    leaders = rows[starts][key_of_row]

    # Where two answers under one key differ, the key says nothing. A redirect keeps to where it points.
    differs = (rows["known"] <= _MISSING) & (rows["known"] != leaders["known"])
    is_settled = np.bincount(key_of_row[differs], minlength=len(starts)) == 0
    follows = np.isin(rows["known"], (_MISSING, _NOTHING)) & (rows["address"] != leaders["address"])
    follows &= is_settled[key_of_row]
    reasons = np.where(rows["has_idle"] | leaders["has_idle"], AliasReason.PARAMETER, AliasReason.SPELLING)
    pairs = pairs_of(rows["address"][follows], leaders["address"][follows], reasons[follows])

    listed = starts[is_settled & (np.bincount(key_of_row[rows["has_query"]], minlength=len(starts)) > 0)]
    bundles.write(
        job.path("spelled", index),
        [{"pairs": pairs, "key": digests[listed], "leader": rows["address"][listed]}],
    )
