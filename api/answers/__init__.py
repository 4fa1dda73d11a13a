"""Questions about a workspace's crawl. They need no graph. A function listed here is a command."""

from api.answers.page import page
from api.answers.status import status
from api.answers.why import why
from api.query import MAX_LIMIT, Question

CRAWL_QUESTIONS = {
    question.name: question
    for question in (Question(status, default_limit=MAX_LIMIT), Question(why), Question(page))
}
