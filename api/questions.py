"""Every question that a workspace answers, by name: those about its crawl, and those about its graph."""

from api.asking.query import Question
from api.monitoring import CRAWL_QUESTIONS
from api.queries import QUERIES

QUESTIONS: dict[str, Question] = {**CRAWL_QUESTIONS, **QUERIES}
