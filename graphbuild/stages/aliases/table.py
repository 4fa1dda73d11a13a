"""Choosing the address that names each class, and writing the table for the later stages."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow.compute as pc

from crawler.aliases.comparison import MISSING, SAME_TIME_S
from crawler.storage.capture import NO_DATE
from graphbuild.stages.aliases.classes import Classes
from graphbuild.stages.number import Numbering
from graphbuild.storage.columns import LISTED, SCORED_CAPTURE, AliasReason, Array, look_up
from graphbuild.tasks import arrays, bundles
from graphbuild.tasks.bundles import Bundle
from graphbuild.tasks.job import Job


class Chooser:
    """Reads what the ranges hold of some addresses."""

    def __init__(self, job: Job, numbering: Numbering, followed: Array, canonical: Array) -> None:
        self._job, self._firsts = job, np.array([*numbering.first_node, numbering.nodes], np.uint32)
        self._pointing, self._canonical = followed["alias"], canonical
        self._redirected_to = followed["other"][followed["reason"] != AliasReason.WRAPPER]

    def facts(self, addresses: Array, fields: Sequence[str]) -> Array:
        """Return some fields of each address's capture, which are 0 if it has none."""
        found = np.zeros(len(addresses), [(name, SCORED_CAPTURE[name]) for name in fields])
        for numbered, rows, places in self._by_range(addresses):
            is_captured, captures = look_up(numbered["node"], places)
            for name in fields:
                found[name][rows[is_captured]] = numbered.captures[name][captures]
        return found

    def passages_of_seeds(self) -> Array:
        captures = [Bundle(self._job.path("range", n)).captures for n in range(len(self._firsts) - 1)]
        return np.concatenate([each["passage"][each["seed"]] for each in captures])

    def among(self, classes: Classes) -> Array:
        """Return for each member the address that names its class."""
        members = classes.members
        group = members.searchsorted(classes.least)
        facts = self.facts(members, ("status", "content", "confirmed", "seed"))
        status = facts["status"]
        is_ok = (status >= 200) & (status < 300)
        points = np.isin(members, self._pointing)
        newest = np.full(len(members), NO_DATE)
        np.maximum.at(newest, group[is_ok & ~points], facts["confirmed"][is_ok & ~points])
        lengths, is_https = self._looks(members)
        worse_if = (  # The first that differs decides.
            points,
            ~is_ok,
            facts["content"] <= MISSING,
            is_ok & (facts["confirmed"] < newest[group] - SAME_TIME_S),
            status == 0,
            status == LISTED,
            ~np.isin(members, self._canonical),
            ~np.isin(members, self._redirected_to),
            ~facts["seed"],
        )
        standing: Array = np.zeros(len(members), np.uint32)
        for is_worse in worse_if:
            standing = standing << 1 | is_worse
        standing = standing << 16 | lengths << 1 | ~is_https
        best = np.full(len(members), np.iinfo(np.uint64).max)
        np.minimum.at(best, group, arrays.pack(standing, members))
        return arrays.low(best[group]).copy()

    def _looks(self, addresses: Array) -> tuple[Array, Array]:
        lengths, is_https = np.zeros(len(addresses), np.uint32), np.zeros(len(addresses), bool)
        for numbered, rows, places in self._by_range(addresses):
            keys = numbered.strings("keys").take(places)
            lengths[rows] = arrays.byte_lengths(keys)
            is_https[rows] = pc.ends_with(arrays.before(keys, "/"), "1").to_numpy(zero_copy_only=False)
        return lengths, is_https

    def _by_range(self, addresses: Array) -> Iterator[tuple[Bundle, Array, Array]]:
        """Yield each range with the positions of the addresses that it holds, and their places in it."""
        order = np.argsort(addresses, kind="stable").astype(np.uint32)
        bounds = addresses[order].searchsorted(self._firsts)
        for index in np.flatnonzero(np.diff(bounds)).tolist():
            rows = order[bounds[index] : bounds[index + 1]]
            yield Bundle(self._job.path("range", index)), rows, addresses[rows] - self._firsts[index]


def write(job: Job, pairs: Array, choose: Chooser) -> None:
    """Write each alias with its node and its reason, and what each of those nodes takes over from them."""
    classes = Classes.of(pairs)
    members, chosen = classes.members, choose.among(classes)

    # An address's own pair gives its reason. One that others merely led to takes that of theirs.
    reasons = np.full(len(members), 255, np.uint8)
    np.minimum.at(reasons, members.searchsorted(pairs["alias"]), pairs["reason"])
    both_ways = pairs[pairs["reason"] >= AliasReason.SPELLING]
    np.minimum.at(reasons, members.searchsorted(both_ways["other"]), both_ways["reason"] | 128)
    is_alias = members != chosen
    table = {"from": members[is_alias], "node": chosen[is_alias], "reason": reasons[is_alias] & 127}
    bundles.write(job.path("chains"), [table])

    facts = choose.facts(members, ("merged", "seed"))
    nodes, of_member = np.unique(chosen, return_inverse=True)
    sums = {
        name: np.bincount(of_member, facts[name], len(nodes)).astype(np.uint32) for name in ("merged", "seed")
    }
    bundles.write(job.path("taken_over"), [{"node": nodes, **sums}])
