"""A round of revisits. It is a crawl like any other, whose frontier starts with all that was fetched."""

from crawler.frontier.queues import State
from crawler.frontier.state import CrawlState


def begin(state: CrawlState) -> None:
    """Start a round, unless one was interrupted."""
    if state.refreshed is None:
        state.refreshed = 0
        state.robots.clear()
        state.frontier.move_all(State.QUEUED, f"state > {State.LEASED}")


def end(state: CrawlState) -> None:
    """Let the pages that the round's budget did not reach stand as they are."""
    state.refreshed = None
    state.frontier.move_all(State.FETCHED, f"state = {State.QUEUED} AND status NOT NULL")
