"""A focused crawl: what the workers say of a page, and how that orders the frontier."""

import sqlite3
import zlib
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from crawler.frontier.database import Facts
from crawler.frontier.queues import Entry, Frontier
from crawler.parse.page import Document
from crawler.settings import CrawlSettings, Strategy
from crawler.topic import clues, evidence
from crawler.topic.model import Topic

if TYPE_CHECKING:
    from crawler.intake.digest import Visit


class Aim(NamedTuple):
    """What a worker needs to know of the focus."""

    topic: Path
    checksum: int  # Of the file when the crawl began.
    wants_clues: bool

    @staticmethod
    def of(settings: CrawlSettings) -> "Aim | None":
        if not settings.topic:
            return None
        Topic.load(path := Path(settings.topic).resolve())  # So that a bad file is refused in its own words.
        return Aim(path, zlib.crc32(path.read_bytes()), settings.strategy == "link-evidence")

    def judge(self, visit: "Visit", document: Document) -> None:
        topic = _model(self)
        visit.score = topic.score(document.text())
        visit.relevance = topic.relevance(visit.score)
        if self.wants_clues:
            visit.clues = clues.describe(topic, document)


@lru_cache(maxsize=4)
def _model(aim: Aim) -> Topic:
    """Loaded once, so that training again or moving the file does not change a running crawl."""
    return Topic.load(aim.topic)


def start(db: sqlite3.Connection, frontier: Frontier, settings: CrawlSettings) -> "Focus | None":
    """Return the crawl's focus, if it has one. Another topic or strategy than last time starts level.

    What link-evidence has learnt is kept until it runs for another topic.
    """
    aim, facts = Aim.of(settings), Facts(db)
    focus = f"{settings.strategy} {aim.checksum if aim else ''}" if settings.strategy else ""
    if (last_focus := facts.get("focus", str, "")) != focus:
        facts.set("focus", focus)
        frontier.reset_priorities()
    learnt = None
    if aim and aim.wants_clues:
        if facts.get("learnt_for", str, last_focus) != focus:
            evidence.forget(db)
        facts.set("learnt_for", focus)
        learnt = evidence.Evidence(db, frontier, _model(aim))
        if last_focus != focus:
            learnt.review_all()
    return Focus(frontier, settings.strategy, learnt) if settings.strategy else None


class Focus:
    """The strategies. Each sets priorities in the one frontier, where the lowest goes first."""

    def __init__(self, frontier: Frontier, strategy: Strategy, learnt: evidence.Evidence | None) -> None:
        self._frontier, self._strategy, self._evidence = frontier, strategy, learnt

    def priority(self, visit: "Visit", depth: int) -> float:
        """Return the priority with which a page's new links join the queue."""
        return depth if self._strategy == "breadth-first" else -visit.score

    def enter(self, entry: Entry, visit: "Visit") -> None:
        """Reorder the queue, now that it holds a page's links."""
        if self._evidence:
            self._evidence.enter(entry, visit)
        elif self._strategy == "topic-first":  # Xia, Liang and Guo: a queued URL keeps its highest score.
            self._frontier.promote(visit.links, -visit.score)

    def save(self) -> None:
        if self._evidence:
            self._evidence.save()
