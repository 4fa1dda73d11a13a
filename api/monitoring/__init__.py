"""Questions about a workspace's crawl. They need no graph. A function listed here is a command."""

from api.asking.query import MAX_LIMIT, Question
from api.monitoring.page import page
from api.monitoring.status import status
from api.monitoring.why import why

CRAWL_QUESTIONS = {
    question.name: question
    for question in (Question(status, default_limit=MAX_LIMIT), Question(why), Question(page))
}
