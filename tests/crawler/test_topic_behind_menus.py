"""Real Thai chemistry pages, behind a menu that is longer than all that the classifier reads."""

import json
import lzma
from itertools import islice

import pytest
from selectolax.lexbor import LexborHTMLParser

from crawler.storage.capture import Capture
from crawler.topic.lexicon import Judge
from crawler.topic.model import MAX_TEXT_BYTES, page_text, page_words
from crawler.topic.training import train
from tests.support.menus import LAYOUTS, MENU_BYTES, behind_a_menu


def text_of(html):
    return page_text(Capture("http://a.test/", 0, 200, b"", html.encode()))


@pytest.fixture(scope="module")
def elements(thai_sites):
    """The bodies of the first forty elements' pages, with no `main` element to give the text away."""
    files = [thai_sites / f"th.periodic-table.io/element-{number}.html" for number in range(1, 41)]
    bodies = [LexborHTMLParser(file.read_bytes()).body for file in files]
    return [body.inner_html.replace("<main", "<div").replace("</main", "</div") for body in bodies]


@pytest.fixture(scope="module")
def others(test_data):
    with lzma.open(test_data / "thai-questions.jsonl.xz") as lines:
        return [json.loads(line)["text"] for line in islice(lines, 50)]


@pytest.fixture(scope="module")
def verdicts(elements, others):
    """Return whether the classifier takes a page for chemistry, and whether the lexicon does."""
    topic = train(list(map(text_of, elements[::2])), others[:40])
    judge = Judge(topic.lexicon)

    def of(html):
        words = page_words(text_of(html))
        return topic.score_words(words) >= topic.threshold, judge.page(words) >= 0.5

    return of


@pytest.mark.parametrize("layout", LAYOUTS)
def test_twenty_chemistry_pages_pass_behind_a_long_menu_and_others_do_not(elements, others, verdicts, layout):
    assert MENU_BYTES > 9 * 1024 > MAX_TEXT_BYTES
    assert [verdicts(behind_a_menu(page, layout)) for page in elements[1::2]] == [(True, True)] * 20
    assert [verdicts(behind_a_menu(text, layout)) for text in others[40:]] == [(False, False)] * 10
