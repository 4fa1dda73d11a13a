"""A stored page."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from api.asking.lookup import Url, addresses
from api.asking.query import Rows
from crawler.common import urls
from crawler.common.dates import moment
from crawler.common.errors import NotFoundError, UsageError, YongyaiError
from crawler.common.workers import OverLimitError, Workers
from crawler.frontier.queues import Entry, State
from crawler.reasons import Code
from crawler.report import reading
from crawler.storage import repository
from crawler.storage.capture import Capture
from graphbuild.storage import history
from graphbuild.storage.counting import RowKind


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
    text: Annotated[bool, Meta(description="Give its main text, without markup, menus and footers.")] = False,
) -> Rows[StoredPage]:
    """The page that is stored for a URL, as the server sent it."""
    if headers and text:
        raise UsageError("`headers` and `text` are two views of a page; ask for one of them")
    meant = addresses(url)
    found = filter(None, (_find(workspace, address) for address in meant))
    best = min(found, key=lambda pair: pair[0].status, default=None)
    notes = []
    if best is None and (other := _same_page(workspace, meant)) and (best := _find(workspace, other)):
        notes.append(f"The same page was fetched as {urls.readable(other)}")
    if (best := best or _imported(workspace, url)) is None:
        raise NotFoundError(f"{urls.readable(meant[0])} is not stored in {workspace}; `yongyai why` says why")
    capture, newest_status = best if headers else _follow(workspace, *best)

    if capture.url != best[0].url:
        notes.append(f"Redirected to {urls.readable(capture.url)}")
    if not capture.ok and not headers:
        notes.append(f"This is no page, but the server's answer with HTTP {capture.status}.")
    if newest_status not in (capture.status, 304):
        notes.append(f"This is from {moment(capture.date)}; the newest answer was HTTP {newest_status}.")
    if cut := capture.note("Cut"):
        notes.append(f"The body was not stored whole: {cut}.")
    content, content_type = capture.body, capture.header("Content-Type")
    if headers:
        content, content_type = capture.head + b"\r\n", "text/plain"
    elif text:
        content, content_type = f"{_main_text(capture)}\n".encode(), "text/plain; charset=utf-8"
    return Rows.of(
        [StoredPage(capture.url, moment(capture.date), capture.status, content_type, notes, content)]
    )


def _main_text(capture: Capture) -> str:
    from crawler.parse import main_text

    if not capture.is_html:
        raise UsageError(f"{urls.readable(capture.url)} is not an HTML page; leave out `text`")
    try:
        with Workers(1) as workers:  # A hostile page can hang the parser.
            return workers.submit(main_text.read, capture).result()
    except OverLimitError:
        raise UsageError(f"{urls.readable(capture.url)} defeats the parser; leave out `text`") from None


def _imported(workspace: Path, url: str) -> tuple[Capture, int] | None:
    """The page of the current snapshot, if that was built from other files than the repository."""
    from graphbuild import Graph
    from graphbuild.analysis.archive import Archive

    with suppress(YongyaiError):
        graph = Graph.open(workspace)
        if (id := graph.find(url)) is not None and not (graph.record(id) or ("",))[0].startswith(
            "repository/"
        ):
            return next(((capture, capture.status) for capture in Archive(graph).captures(id)), None)
    return None


def _same_page(workspace: Path, meant: list[str]) -> str | None:
    """Return the URL that answered for one that the crawl skipped as its alias."""
    with suppress(YongyaiError), reading(workspace) as report:
        return next(filter(None, map(report.same_as, filter(None, map(report.entry, meant)))), None)
    return None


def _follow(workspace: Path, capture: Capture, newest_status: int) -> tuple[Capture, int]:
    """Go along redirects for as long as their targets are stored."""
    seen = {capture.url}
    while (target := capture.location) and target not in seen:
        seen.add(target)
        capture, newest_status = _find(workspace, target) or (capture, newest_status)
    return capture, newest_status


def _find(workspace: Path, url: str) -> tuple[Capture, int] | None:
    """Return the capture to show, and the status of the last."""
    repository.check_format(workspace)
    if (known := _indexed(workspace, url)) and known.is_page_or_redirect:
        return known, known.status
    records = repository.records(repository.site_path(workspace, urls.site(url)))
    events = [event for event in history.events_of(records) if event.url == url]
    answers = [event for event in events if event.standing.kind <= RowKind.VOID]
    # Of a page that has gone, take the one that counted while it was there.
    pages = [event for event in answers if event.standing.status < 400]
    chosen = next(iter(history.counting(pages) or history.counting(answers)), None)
    capture = chosen and repository.capture_at(workspace, url, chosen.offset)
    return (capture, [each for each in events if each.is_capture][-1].standing.status) if capture else None


def _indexed(workspace: Path, url: str) -> Capture | None:
    """A shortcut: the capture that the database points to, if all went well and nothing has come since."""
    with suppress(YongyaiError, FileNotFoundError), reading(workspace) as report:
        if (entry := report.entry(url)) and entry.offset is not None and _went_well(entry):
            path = repository.site_path(workspace, urls.site(url))
            later = repository.records(path, report.site(entry.site).length)
            if all(record.capture.url != url for record in later):
                return repository.capture_at(workspace, url, entry.offset)
    return None


def _went_well(entry: Entry) -> bool:
    """A later answer that left the stored one in place lies where the entry does not point."""
    return entry.state == State.FETCHED and not (
        Code.STATUS.begins(entry.reason) or Code.BODY_CUT.begins(entry.reason)
    )
