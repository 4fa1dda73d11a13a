"""Comparing the captures that share a stem, a bucket of stems at a time."""

from collections import defaultdict
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from crawler.aliases.comparison import Fingerprint, Sample, compare
from crawler.aliases.evidence import Evidence, Idle
from crawler.aliases.spelling import spell
from crawler.common import urls
from graphbuild.stages.aliases import buckets
from graphbuild.stages.aliases.classes import PAIR
from graphbuild.stages.number import Numbering
from graphbuild.storage.columns import SCORED_CAPTURE, AliasReason, Array, look_up
from graphbuild.tasks import arrays, bundles
from graphbuild.tasks.bundles import Bundle
from graphbuild.tasks.job import Job, Runner

SAMPLE_WEIGHT = 600

RulesByPath = dict[str, frozenset[str]]
_Learnt = tuple[dict[str, Evidence], dict[str, RulesByPath]]  # Both by host.


def compare_pages(job: Job, runner: Runner, numbering: Numbering) -> tuple[Array, dict[str, Idle]]:
    """Return the pairs that are one page, and what is idle on each host that has shown anything."""
    captures = [Bundle(job.path("range", index)).captures for index in range(len(numbering.first_node))]
    stems = np.sort(np.concatenate([each["stem"] for each in captures]))
    shared = arrays.sorted_distinct(stems[1:][(stems[1:] == stems[:-1]) & (stems[1:] != 0)])
    if not (len(shared) or any(each["hop"].any() for each in captures)):
        return np.empty(0, PAIR), {}
    bundles.write(job.path("shared_stems"), [{"stem": shared}])
    counts = runner.run("Comparing pages", partial(_send, job), numbering.first_node)
    parts = buckets.cut(job, SAMPLE_WEIGHT * sum(counts))
    senders = np.flatnonzero(counts).tolist()

    evidence: dict[str, Evidence] = defaultdict(Evidence)
    rules: dict[str, RulesByPath] = defaultdict(dict)
    for on_hosts, on_paths in runner.run("Comparing pages", partial(_compare, job, senders), parts):
        for host, shown in on_hosts.items():
            evidence[host].add(shown)
            rules[host] |= on_paths.get(host, {})
    idle = {host: Idle.of(shown, rules[host]) for host, shown in evidence.items()}
    same = [Bundle(job.path("same", index))["pairs"].view(PAIR) for index in range(len(parts))]
    return np.concatenate(same), {host: each for host, each in idle.items() if each != Idle()}


def _send(job: Job, index: int, first: int) -> int:
    own = Bundle(job.path("range", index))
    stems = own.captures["stem"]
    is_shared, _ = look_up(Bundle(job.path("shared_stems"))["stem"], stems)
    rows = np.flatnonzero(is_shared | (own.captures["hop"] != 0))
    rows = rows[np.argsort(stems[rows], kind="stable")]
    nodes = own["node"][rows]
    sent = {"digest": stems[rows], "address": nodes + first, "captures": own.captures[rows]}
    bundles.write(job.path("samples", index), [sent | {"keys": own.strings("keys").take(nodes)}])
    return len(rows)


def _compare(job: Job, senders: list[int], index: int, bucket: buckets.Bucket) -> _Learnt:
    slices = buckets.slices(job, "samples", senders, bucket)
    captures = np.concatenate([file.captures[rows] for file, rows in slices], dtype=SCORED_CAPTURE)
    order = np.argsort(captures["stem"], kind="stable")  # So each stem is in address order.
    captures = captures[order]
    addresses = np.concatenate([file["address"][rows] for file, rows in slices])[order].tolist()
    keys = pa.concat_arrays([file.strings("keys")[rows] for file, rows in slices]).take(order)

    same: list[tuple[int, int, int]] = []
    on_hosts: dict[str, Evidence] = defaultdict(Evidence)
    on_paths: dict[str, RulesByPath] = defaultdict(dict)
    fields = captures[["hop", "confirmed", *Fingerprint._fields]]
    for start, stop in pairwise([*arrays.run_starts(captures["stem"]).tolist(), len(captures)]):
        samples, numbers = [], []
        rows = zip(
            keys[start:stop].to_pylist(), addresses[start:stop], fields[start:stop].tolist(), strict=True
        )
        for key, address, (hop, date, *fingerprint) in rows:
            spelling = spell(urls.from_sort_key(key))
            if hop:
                on_hosts[spelling.host].alike |= hop
            else:
                samples.append(Sample(spelling, Fingerprint(*fingerprint), date))
                numbers.append(address)
        if len(samples) < 2:
            continue
        found = compare(samples)
        on_hosts[spelling.host].add(found.on_host)
        if rules := found.on_path.rules_for_path():
            on_paths[spelling.host][spelling.path] = rules
        for one, other in found.same:
            is_spelling = samples[one].spelling.parameters == samples[other].spelling.parameters
            same.append(
                (numbers[one], numbers[other], AliasReason.SPELLING if is_spelling else AliasReason.PARAMETER)
            )
    bundles.write(job.path("same", index), [{"pairs": np.array(same, PAIR)}])
    return on_hosts, on_paths
