"""A focused crawl: what the workers say of a page, and how that orders the frontier."""

import sqlite3
import zlib
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from crawler.frontier.facts import Facts
from crawler.frontier.queues import Entry, Queues
from crawler.parse import prose
from crawler.parse.document import Document
from crawler.parse.parsed import ParsedCapture
from crawler.settings import CrawlSettings, Strategy
from crawler.topic import clues, evidence
from crawler.topic.lexicon import Judge
from crawler.topic.model import Topic, document_text, page_words


class Scorer(NamedTuple):
    """Scores pages for the topic, in the workers."""

    topic: Path
    checksum: int  # Of the file when the crawl began.
    wants_clues: bool

    @staticmethod
    def of(settings: CrawlSettings) -> "Scorer | None":
        if not settings.topic:
            return None
        Topic.load(path := Path(settings.topic).resolve())  # So that a bad file is refused in its own words.
        return Scorer(path, zlib.crc32(path.read_bytes()), settings.strategy == "link-evidence")

    def score(self, parsed: ParsedCapture, document: Document) -> None:
        topic, words = _model(self), page_words(document_text(document))
        parsed.score = topic.score_words(words)
        parsed.relevance = topic.relevance(parsed.score)
        if self.wants_clues:
            judge = _judge(self)
            parsed.lesson = judge.page(words) if topic.lexicon else parsed.relevance
            parsed.clues = clues.describe(judge, prose.sketch(document), document.html)


@lru_cache(maxsize=4)
def _model(scorer: Scorer) -> Topic:
    """Loaded once, so that training again or moving the file does not change a running crawl."""
    return Topic.load(scorer.topic)


@lru_cache(maxsize=4)
def _judge(scorer: Scorer) -> Judge:
    return Judge(_model(scorer).lexicon_for_links())


def start(db: sqlite3.Connection, queues: Queues, settings: CrawlSettings) -> "Focus | None":
    """Return the crawl's focus, if it has one.

    When the topic or strategy changes, every queued URL's priority is reset to its depth.
    What link-evidence has learnt is kept until it runs for another topic.
    """
    scorer, facts = Scorer.of(settings), Facts(db)
    focus = f"{settings.strategy} {scorer.checksum if scorer else ''}" if settings.strategy else ""
    if (last_focus := facts.get("focus", str, "")) != focus:
        facts.set("focus", focus)
        queues.reset_priorities()
    learnt = None
    if scorer and scorer.wants_clues:
        if facts.get("learnt_for", str, "") != focus:
            evidence.forget(db)
        facts.set("learnt_for", focus)
        learnt = evidence.Evidence(db, queues)
        if last_focus != focus:
            learnt.review_all()
    return Focus(queues, settings.strategy, learnt) if settings.strategy else None


class Focus:
    """The strategies. Each sets priorities in the one frontier, where the lowest goes first."""

    def __init__(self, queues: Queues, strategy: Strategy, learnt: evidence.Evidence | None) -> None:
        self._queues, self._strategy, self._evidence = queues, strategy, learnt

    def priority(self, parsed: ParsedCapture, depth: int) -> float:
        """Return the priority with which a page's new links join the queue."""
        return depth if self._strategy == "breadth-first" else -parsed.score

    def reorder(self, entry: Entry, parsed: ParsedCapture) -> None:
        """Reorder the queue, now that it holds a page's links."""
        if self._evidence:
            self._evidence.add_page(entry, parsed)
        elif self._strategy == "topic-first":  # Xia, Liang and Guo: a queued URL keeps its highest score.
            self._queues.promote(parsed.links, -parsed.score)

    def save(self) -> None:
        if self._evidence:
            self._evidence.save()
