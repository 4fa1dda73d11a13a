"""Pairs of addresses that are one page, and the classes that they connect."""

from typing import NamedTuple, Self

import numpy as np

from graphbuild.storage.columns import Array
from graphbuild.tasks import arrays

PAIR = np.dtype([("alias", "<u4"), ("other", "<u4"), ("reason", "u1")])


def pairs_of(aliases: Array, others: Array, reasons: Array | int) -> Array:
    pairs = np.empty(len(aliases), PAIR)
    pairs["alias"], pairs["other"], pairs["reason"] = aliases, others, reasons
    return pairs


class Classes(NamedTuple):
    members: Array  # The addresses that are in some pair, ascending.
    least: Array  # For each, the least address of its class.

    @classmethod
    def of(cls, pairs: Array) -> Self:
        """Connected components, by hooking and pointer jumping.

        >>> Classes.of(pairs_of(np.array([9, 4, 7]), np.array([7, 5, 2]), 0)).least.tolist()
        [2, 4, 4, 2, 2]
        """
        members = arrays.sorted_distinct(np.concatenate([pairs["alias"], pairs["other"]]))
        one, other = (members.searchsorted(pairs[end]).astype(np.uint32) for end in ("alias", "other"))
        roots = np.arange(len(members), dtype=np.uint32)
        while (apart := roots[one] != roots[other]).any():
            one, other = roots[one[apart]], roots[other[apart]]
            np.minimum.at(roots, np.maximum(one, other), np.minimum(one, other))
            while not np.array_equal(further := roots[roots], roots):
                roots = further
        return cls(members, members[roots])

    def of_addresses(self, addresses: Array) -> Array:
        """An address that is in no pair is a class by itself."""
        return arrays.replaced(addresses, self.members, self.least)
