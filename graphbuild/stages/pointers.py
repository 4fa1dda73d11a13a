"""What `scan` notes of an address that names another: a redirect, a wrapper or a canonical link."""

import re
from typing import NamedTuple

import numpy as np

from crawler.aliases import detours
from crawler.aliases.spelling import Spelling, digest, spell
from crawler.common import urls
from crawler.parse import obstacles
from crawler.parse.page import Page
from crawler.storage.capture import PERMANENT_REDIRECTS, REDIRECTS, Capture
from graphbuild.storage.columns import AliasReason, Array
from graphbuild.tasks.bundles import Bundle


class Pointer(NamedTuple):
    reason: int
    host: int = 0  # A digest of the source's host.
    place: int = 0  # One of the source, under any spelling.
    counts: bool = False  # Towards making its target a stand-in.
    to_stand_in: bool = False  # The names alone make it one.
    to_home: bool = False
    is_within: bool = False  # The source lies at or under the target's path.


# `capture` is the row of the capture that says so. A wrapper needs none.
POINTER = np.dtype(
    [("from", "<u4"), ("to", "<u4"), ("capture", "<u4"), ("reason", "u1"), ("host", "<i8"), ("place", "<i8")]
    + [(name, "?") for name in Pointer._fields[3:]]
)


def gather_pointers(tables: list[Bundle], numbers: Array) -> Array:
    """Gather the tables' pointers, between the `numbers` of their keys and with the gathered rows."""
    gathered, keys, rows = [], 0, 0
    for table in tables:
        pointers = table["pointers"].view(POINTER).copy()
        pointers["from"], pointers["to"] = numbers[keys:][pointers["from"]], numbers[keys:][pointers["to"]]
        pointers["capture"] += rows
        gathered.append(pointers)
        keys, rows = keys + len(table.strings("keys")), rows + len(table["source"])
    return np.concatenate(gathered)


def pointer_of(capture: Capture, page: Page) -> tuple[str, Pointer] | None:
    """Return the address that a capture names in place of its own, if any, and how."""
    is_redirect = capture.status in REDIRECTS or page.hop != 0
    if (url := page.redirect if is_redirect else page.canonical) in (None, capture.url):
        return None
    assert url is not None
    source, target = spell(capture.url), spell(url)
    is_shortened = source.host in detours.SHORTENERS
    if not is_redirect:
        reason = AliasReason.CANONICAL
    elif is_shortened:
        reason = AliasReason.SHORTENER
    elif capture.status in PERMANENT_REDIRECTS:
        reason = AliasReason.PERMANENT_REDIRECT
    else:
        reason = AliasReason.TEMPORARY_REDIRECT
    # A site that is nothing but a login form is that form.
    is_own_entrance = source.is_home and urls.host(url) == urls.host(capture.url)
    is_temporary = reason == AliasReason.TEMPORARY_REDIRECT
    is_refusal = detours.is_named_like_a_stand_in(url) and not detours.is_named_like_a_stand_in(capture.url)
    is_refusal |= is_temporary and source.stem != target.stem and detours.carries(url, source)
    is_placeholder = bool(obstacles.placeholder(capture.url, url, None))
    is_random = is_temporary and detours.leads_anywhere(capture.url)
    return url, Pointer(
        reason,
        digest(source.host),
        _page_meant(source, url).key(),
        counts=not (is_shortened or page.hop or source.is_home),
        to_stand_in=(is_refusal and not is_own_entrance) or is_placeholder or is_random,
        to_home=target.is_home,
        is_within=f"{source.stem}/".startswith(f"{target.stem}/"),
    )


def _page_meant(source: Spelling, target: str) -> Spelling:
    """`read.php?id=7&from=menu` is article 7 whatever else it says, if its target has that id."""
    for parameter in source.parameters:
        if parameter.startswith(("id=", "p=")):
            words = re.split(r"\W", target[target.index("/", 8) :])
            if parameter.partition("=")[2] in filter(None, words):
                return source._replace(parameters=(parameter,))
    return source
