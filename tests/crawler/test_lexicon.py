"""The lexicon by which link-evidence judges pages and links."""

import math
import random

import numpy as np
import pytest

from crawler.parse import prose
from crawler.parse.document import read_document
from crawler.storage.capture import Capture
from crawler.topic import lexicon_training
from crawler.topic.lexicon import Judge, Lexicon, Word
from crawler.topic.lexicon_training import learn
from crawler.topic.words import words
from tests.support.subjects import texts


def test_scores_match_a_case_worked_by_hand():
    judge = Judge(Lexicon(0.1, {"acid": Word(3, 2, 1.5, 0), "salt": Word(4, -0.5, -10, 6)}))
    # The unit vector is (0.6, 0.8), so the product is 0.8, and the page's score 0.7.
    assert judge.page(["acid", "salt", "other"]) == pytest.approx(0.5)
    assert judge.name(["acid", "salt", "other"]) == pytest.approx(
        0.8 + (0.07 * -8.5 - 0.11 * math.log(7)) / 3
    )
    assert judge.context(["acid", "acid", "the"]) == pytest.approx(1.5 / 5)
    assert judge.context(["salt"]) == -1
    assert judge.name([]) == judge.context([]) == 0


def test_weights_are_a_ridge_regression_scaled_by_leaving_each_page_out():
    rng, vocabulary = random.Random(0), ["acid", "base", "salt", "king", "army", "song"]
    pages = [rng.sample(vocabulary[:4] if n < 6 else vocabulary[2:], 3) for n in range(14)]
    lexicon = learn(list(map(" ".join, pages[:6])), list(map(" ".join, pages[6:])))

    labels, present = np.arange(14) < 6, np.array([[word in page for word in vocabulary] for page in pages])
    vectors = present * np.log(14 / present.sum(axis=0))
    rows = np.column_stack([vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.ones(14)])

    def fit(kept):
        return np.linalg.solve(rows[kept].T @ rows[kept] + 0.3 * np.eye(7), rows[kept].T @ labels[kept])

    unseen = np.array([rows[n] @ fit(np.arange(14) != n) for n in range(14)])
    apart = unseen[labels].mean() - unseen[~labels].mean()
    *weights, intercept = fit(np.ones(14, bool)) / apart
    assert [lexicon.words[word].weight for word in vocabulary] == pytest.approx(weights, abs=1e-4)
    assert lexicon.baseline == pytest.approx(unseen[~labels].mean() / apart - intercept, abs=1e-4)


@pytest.mark.parametrize("language", ["english", "thai", "chinese"])
def test_a_lexicon_judges_pages_that_it_has_not_seen(language):
    on, off = texts(language, True, 30), texts(language, False, 30)
    judge = Judge(learn(on[:20], off[:20]))
    assert [judge.page(words(text)) > 0.5 for text in on[20:] + off[20:]] == [True] * 10 + [False] * 10


def test_its_size_is_bounded_and_both_kinds_of_example_remain(monkeypatch):
    monkeypatch.setattr(lexicon_training, "MAX_EXAMPLES", 5)
    monkeypatch.setattr(lexicon_training, "MAX_WORDS", 2)
    lexicon = learn(["acid", "acid oxide"] * 3, ["king"] * 50)
    assert {word: entry.negatives for word, entry in lexicon.words.items()} == {"acid": 0, "king": 5}


@pytest.mark.parametrize(
    ("positives", "negatives"),
    [(["same"] * 5, ["same"] * 5), (["acid", "king"] * 3, ["acid", "king"] * 3), (["acid"] * 5, ["", "the"])],
)
def test_examples_that_do_not_contrast_give_no_lexicon(positives, negatives):
    assert learn(positives, negatives) is None


def test_a_sketch_places_the_first_link_to_each_address_and_leaves_the_page_as_it_was():
    html = """<html onclick="location='/all'">a
        <a href=/x>b</a><a href=/y><img alt=c></a> d <a href=/x#z>e</a>
        <script>document.write('<a href="/written">f</a>')</script>"""
    document = read_document(Capture("http://a.test/", 0, 200, b"", html.encode()))
    before, sketch = document.tree.html, prose.sketch(document)
    placed = [(link.address, link.anchor, *map(str.split, sketch.around(link, 20))) for link in sketch.links]
    assert placed == [
        ("http://a.test/x", "b", ["a"], ["d", "e"]),
        ("http://a.test/y", "c", ["a", "b"], ["d", "e"]),
    ]
    assert document.tree.html == before
