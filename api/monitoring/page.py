"""A stored page."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from api.asking.lookup import Url, addresses
from api.asking.query import Rows
from api.text import moment
from crawler.common import urls
from crawler.common.errors import NotFoundError, YongyaiError
from crawler.report import reading
from crawler.storage import stored
from crawler.storage.capture import Capture


class StoredPage(Struct):
    url: str
    date: str
    status: int
    content_type: str | None
    notes: list[str]  # How it differs from what the asker may expect.
    content: bytes


def page(
    workspace: Path,
    url: Url,
    headers: Annotated[bool, Meta(description="Give the status line and headers, not the body.")] = False,
) -> Rows[StoredPage]:
    """The page that is stored for a URL, as the server sent it."""
    meant = addresses(url)
    found = filter(None, (_find(workspace, address) for address in meant))
    if (best := min(found, key=lambda pair: pair[0].status, default=None)) is None:
        raise NotFoundError(f"{urls.readable(meant[0])} is not stored in {workspace}; `yongyai why` says why")
    capture, newest_status = best if headers else _follow(workspace, *best)

    notes = []
    if capture.url != best[0].url:
        notes.append(f"Redirected to {urls.readable(capture.url)}")
    if not capture.ok and not headers:
        notes.append(f"This is no page, but the server's answer with HTTP {capture.status}.")
    if newest_status not in (capture.status, 304):
        notes.append(f"This is from {moment(capture.date)}; the newest answer was HTTP {newest_status}.")
    if cut := capture.note("Cut"):
        notes.append(f"The body was not stored whole: {cut}.")
    content = capture.head + b"\r\n" if headers else capture.body
    content_type = "text/plain" if headers else capture.header("Content-Type")
    return Rows.of(
        [StoredPage(capture.url, moment(capture.date), capture.status, content_type, notes, content)]
    )


def _follow(workspace: Path, capture: Capture, newest_status: int) -> tuple[Capture, int]:
    """Go along redirects for as long as their targets are stored."""
    seen = {capture.url}
    while (target := stored.redirect(capture)) and target not in seen:
        seen.add(target)
        capture, newest_status = _find(workspace, target) or (capture, newest_status)
    return capture, newest_status


def _find(workspace: Path, url: str) -> tuple[Capture, int] | None:
    """Return the last good capture, or else the last, and the status of the last."""
    found = _choose(_indexed(workspace, url))
    return found if found and stored.is_good(found[0]) else _choose(stored.captures(workspace, url))


def _indexed(workspace: Path, url: str) -> list[Capture]:
    """A shortcut: the capture that the database points to, and any since its last commit."""
    with suppress(YongyaiError), reading(workspace) as report:
        if (entry := report.entry(url)) and entry.offset is not None:
            known = stored.capture_at(workspace, url, entry.offset)
            later = stored.captures(workspace, url, report.site(entry.site).length)
            # An error that leaves the last good capture in place is stored where the entry does not point.
            return [known, *later] if known and not entry.reason.startswith("HTTP ") else []
    return []


def _choose(captures: Iterable[Capture]) -> tuple[Capture, int] | None:
    chosen = None
    for capture in captures:
        if chosen is None or stored.is_good(capture) or not stored.is_good(chosen[0]):
            chosen = capture, capture.status
        else:
            chosen = chosen[0], capture.status
    return chosen
