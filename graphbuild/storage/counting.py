"""Which capture of each address counts, given all that was ever stored of it. docs/building.md has the rules.

A *row* stands for a capture or for a visit. Rows are put in the order in which they happened, and from then
on are compared by their *turn* in that order.
"""

import time
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from crawler.storage.capture import Capture
from crawler.storage.precedence import INCONCLUSIVE, MISSES_TO_LAPSE
from crawler.storage.visits import Kind, Visit
from graphbuild.storage.columns import FORBIDDEN, LISTED, SCORED_CAPTURE, UNREACHED, Array

ALWAYS = -(2**63), 2**63 - 1
_CLOCK_SLACK_S = 24 * 3600


class RowKind(IntEnum):
    WHOLE = 0
    CUT = 1
    SAME = 2  # These four are visits.
    VOID = 3
    MISSED = 4
    FORBIDDEN = 5
    SEED = 6  # It describes only an address of which nothing else is known.


class Standing(NamedTuple):
    """The fields of a row that decide whether it counts."""

    status: int
    kind: int = RowKind.WHOLE
    digest: int = 0
    in_order: bool = False  # It is known to have happened after all that precedes it in its file.


class Settled(NamedTuple):
    """One item for each address that has a row which counts, in address order."""

    rows: Array
    confirmed: Array  # When that was last known to hold.
    last: Array  # The address's last row of any kind.
    dropped: dict[str, int]  # The captures that do not count, by reason.


def standing_of(capture: Capture) -> Standing:
    in_order = capture.note("Follows") is not None and capture.note("Added") is None
    return Standing(capture.status, RowKind(capture.is_cut_short), capture.digest, in_order)


def standing_of_visit(visit: Visit, record: Capture) -> Standing:
    kind, in_order = RowKind[visit.kind.name], record.note("Added") is None
    if visit.kind is Kind.MISSED:
        return Standing(visit.detail if 400 <= visit.detail < LISTED else UNREACHED, kind, 0, in_order)
    return Standing(FORBIDDEN if visit.kind is Kind.FORBIDDEN else 304, kind, visit.detail, in_order)


def rows_of(dates: Sequence[int], standings: Sequence[Standing]) -> Array:
    """Make rows for `settle`, of one file and in its order."""
    rows = np.zeros(len(dates), SCORED_CAPTURE)
    rows["confirmed"], rows["offset"] = dates, np.arange(len(rows))
    for name, values in zip(Standing._fields, zip(*standings, strict=True), strict=bool(standings)):
        rows[name] = values
    return rows


def settle(addresses: Array, rows: Array, period: tuple[int, int] = ALWAYS) -> Settled:
    """`addresses` has a number for each row. Only what was confirmed within the period counts."""
    since, until = period
    dates = true_dates(addresses, rows)
    is_capture, is_listed = rows["kind"] <= RowKind.CUT, rows["status"] == LISTED
    # A link list describes only what was never captured, and the first list to name an address does.
    order = np.lexsort(
        (
            rows["offset"],
            rows["input"],
            np.where(is_listed, -rows["input"].astype(np.int64), dates),
            addresses,
        )
    )
    order = order[dates[order] <= until]
    owners, dates = addresses[order], dates[order]
    statuses, kinds = rows["status"][order], rows["kind"][order]
    turns, pages = np.arange(len(order)), rows["digest"][order] ^ owners

    # 1. The best kind of answer counts, and of those the one that was last given or confirmed.
    confirmed = np.maximum(turns, _last_turn(pages, kinds == RowKind.SAME))
    is_void = _last_turn(pages, kinds == RowKind.VOID) >= 0
    worth = np.select(
        [
            kinds == RowKind.FORBIDDEN,
            kinds == RowKind.SEED,
            kinds > RowKind.CUT,
            statuses == LISTED,
            is_void | np.isin(statuses, list(INCONCLUSIVE)),
            kinds == RowKind.CUT,
        ],
        [5, 1, 0, 2, 3, 4],
        5,
    )
    ends = np.flatnonzero(np.diff(owners, append=np.int64(-1)))
    best = np.lexsort((confirmed, worth, owners))[ends]
    # A 304 that is stored whole confirms whatever came before it.
    is_304 = (statuses == 304) & (kinds == RowKind.WHOLE)
    confirmed = np.maximum(confirmed[best], _last_turn(owners, is_304)[best])

    # 2. After enough misses in a row, the last of them counts in its place.
    misses = np.cumsum(kinds == RowKind.MISSED)
    has_lapsed = (misses[ends] - misses[confirmed] >= MISSES_TO_LAPSE) & (worth[best] > 2)
    best[has_lapsed] = _last_turn(owners, kinds == RowKind.MISSED)[best[has_lapsed]]

    is_early = (dates[confirmed] < since) & (statuses[best] != LISTED) & (kinds[best] != RowKind.SEED)
    counts = (has_lapsed | (worth[best] > 0)) & ~is_early
    last = _last_turn(owners, (kinds != RowKind.VOID) & (kinds != RowKind.SEED) & (statuses != LISTED))[best]
    chosen = order[best]
    in_time = int((is_capture & ~is_listed)[order].sum())
    dropped = {
        "later_captures": int((is_capture & ~is_listed).sum()) - in_time,
        "earlier_captures": int((is_early & is_capture[chosen]).sum()),
        "lapsed_pages": int(has_lapsed.sum()),
        "superseded_captures": in_time - int((is_capture & ~is_listed)[chosen].sum() + has_lapsed.sum()),
    }
    return Settled(chosen[counts], dates[confirmed][counts], order[np.maximum(last, best)][counts], dropped)


def true_dates(addresses: Array, rows: Array) -> Array:
    """Take the dates that a fast clock gave back to that of the next row of their address and file."""
    dates, is_sure = rows["confirmed"].copy(), rows["in_order"].copy()
    is_future = dates > time.time() + _CLOCK_SLACK_S
    if not (is_sure.any() or is_future.any()):
        return dates
    order = np.lexsort((rows["offset"], rows["input"], addresses))
    earlier, later = order[:-1], order[1:]
    follows = (addresses[earlier] == addresses[later]) & (rows["input"][earlier] == rows["input"][later])
    earlier, later = earlier[follows], later[follows]
    while (is_wrong := (dates[earlier] > dates[later]) & (is_sure[later] | is_future[earlier])).any():
        dates[earlier[is_wrong]] = dates[later[is_wrong]]
        is_sure[earlier[is_wrong]] |= is_sure[later[is_wrong]]
    return dates


def _last_turn(keys: Array, is_marked: Array) -> Array:
    """For each row, the last marked row with its key, or -1.

    >>> _last_turn(np.array([7, 8, 7, 7]), np.array([True, False, True, False])).tolist()
    [2, -1, 2, 2]
    """
    marked = np.flatnonzero(is_marked)
    if not len(marked):
        return np.full(len(keys), -1)
    marked = marked[np.argsort(keys[marked], kind="stable")]
    found = marked[keys[marked].searchsorted(keys, "right") - 1]
    return np.where(keys[found] == keys, found, -1)
