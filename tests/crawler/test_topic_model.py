import json
import math
import random
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from crawler.common.errors import FormatError, NotFoundError, UsageError
from crawler.topic import features
from crawler.topic.model import Topic
from crawler.topic.training import train, widrow_hoff
from tests.support.subjects import texts


def test_widrow_hoff_matches_a_case_worked_by_hand():
    # G = (0.5, 0); then G·I = 0.3 gives (0.41, -0.12); then G·I = 0.256 adds 0.372 × (0.8, 0.6).
    pages = np.array([[1, 0], [0.6, 0.8], [0.8, 0.6]])
    assert widrow_hoff(pages, [True, False, True]) == pytest.approx([0.7076, 0.1032])


def test_a_score_is_the_cosine_of_the_tf_idf_vector():
    topic = Topic(classifier="", threshold=0.5, slope=4, idf={"x": 1, "y": 2}, weights={"x": 0.6, "y": -0.8})
    assert topic.score("X, x; x y y other") == pytest.approx((3 * 0.6 - 4 * 0.8) / 5)
    assert topic.score("other") == 0
    assert topic.relevance(0.75) == pytest.approx(1 / (1 + math.exp(-1)))
    assert topic.score(" " * 50_000 + "x") == pytest.approx(0.6)
    assert topic.score("other " * 1200 + "x") == 0


def test_features_are_the_words_with_the_highest_chi_square(monkeypatch):
    monkeypatch.setattr(features, "FEATURES", 10)
    rng, vocabulary = random.Random(1), [f"w{a}{b}" for a in "abcde" for b in "abcdefgh"]
    labels = [n < 15 for n in range(50)]
    bags = [Counter(rng.sample(vocabulary, 15) + ["the"] * label) for label in labels]

    def chi_square(word):
        cells = Counter((word in bag, label) for bag, label in zip(bags, labels, strict=True))
        return chi2_contingency([[cells[a, b] for a in (0, 1)] for b in (0, 1)], correction=False).statistic

    best = sorted(map(chi_square, vocabulary), reverse=True)[:10]
    counts, words = features.count_words(map(" ".join, bags))
    chosen = [words[column] for column in features.choose(counts, np.array(labels))]
    assert list(map(chi_square, chosen)) == pytest.approx(best)


def test_idf_is_the_logarithm_of_a_words_rarity():
    counts, words = features.count_words(["menu acid acid salt", "menu salt", "menu"])
    tf_idf = features.tf_idf(counts)
    assert words == ["menu", "acid", "salt"]
    assert tf_idf.idf_ == pytest.approx([0, math.log(3), math.log(1.5)])
    first = np.array([0, 2 * math.log(3), math.log(1.5)])
    assert tf_idf.transform(counts).toarray()[0] == pytest.approx(first / np.linalg.norm(first))


def test_a_crawl_does_not_load_scikit_learn():
    script = "import sys, crawler.crawl, crawler.topic.evidence, crawler.topic.training; print(*sys.modules)"
    assert "sklearn" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()


@pytest.mark.parametrize("classifier", ["widrow-hoff", "naive-bayes", "svm"])
@pytest.mark.parametrize("language", ["english", "thai", "chinese"])
def test_a_saved_topic_judges_pages_that_it_has_not_seen(language, classifier, tmp_path):
    on, off = texts(language, True, 40), texts(language, False, 60)
    train(on[:20], off[:40], classifier).save(tmp_path / "topic.json")
    topic = Topic.load(tmp_path / "topic.json")
    assert topic == train(on[:20], off[:40], classifier)
    judged = [topic.relevance(topic.score(text)) >= 0.5 for text in [*on[20:], *off[40:], ""]]
    assert judged == [True] * 20 + [False] * 21


def test_examples_that_cannot_be_told_apart_are_refused():
    with pytest.raises(UsageError, match="no words set"):
        train(["same words"] * 5, ["same words"] * 5)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 99, "weights": []}, "newer release"),
        ({"format": "other"}, "not a topic model"),
        ({"idf": {}}, "same words"),
        ({"slope": "steep"}, "slope"),
        ({"lexicon": {"baseline": 0, "words": {"acid": [1, 1, 1, -1]}}}, "lexicon"),
        (b"", "damaged"),
        (b'{"format": "yongyai topic", "vers', "damaged"),
        (b"\x80\x04\x95 a pickle", "not a topic model"),
    ],
)
def test_a_bad_model_file_is_refused(change, cause, tmp_path):
    path = tmp_path / "topic.json"
    with pytest.raises(NotFoundError, match="topic train"):
        Topic.load(path)
    train(texts("english", True, 5), texts("english", False, 5)).save(path)
    is_edit = isinstance(change, dict)
    path.write_bytes(json.dumps(json.loads(path.read_bytes()) | change).encode() if is_edit else change)
    with pytest.raises(FormatError, match=cause):
        Topic.load(path)
