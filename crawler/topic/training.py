"""Learning a topic from example texts, after Xia, Liang and Guo (2006)."""

import random
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from crawler.common.errors import UsageError
from crawler.topic import features
from crawler.topic.features import Bag, Floats
from crawler.topic.model import LOG_ODDS_APART, Topic, page_words

ETA = 0.25
FOLDS = 5
MIN_EXAMPLES = FOLDS  # Of each kind, so that every fold has one.
_MIN_THRESHOLD = 0.01  # A page with no feature word scores 0, and is never relevant.


class Quality(NamedTuple):
    """How well the examples were judged by models that had not seen them."""

    precision: float
    recall: float
    f1: float


def train(
    positives: Sequence[str], negatives: Sequence[str], classifier: str = "widrow-hoff", seed: int = 0
) -> Topic:
    return train_and_assess(positives, negatives, classifier, seed)[0]


def train_and_assess(
    positives: Sequence[str], negatives: Sequence[str], classifier: str = "widrow-hoff", seed: int = 0
) -> tuple[Topic, Quality]:
    """Fit a topic to all the texts. Cross-validation gives its threshold and its quality."""
    require_enough(len(positives), "positive")
    require_enough(len(negatives), "negative")
    texts = [*positives, *negatives]
    order = random.Random(seed).sample(range(len(texts)), len(texts))
    bags = [Counter(map(sys.intern, page_words(texts[number]))) for number in order]  # Each word held once.
    labels = np.array(order) < len(positives)

    folds = np.array(order) % FOLDS
    scores = np.zeros(len(bags))
    for fold in range(FOLDS):
        seen, unseen = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        idf, weights = _fit([bags[n] for n in seen], labels[seen].tolist(), classifier)
        scores[unseen] = features.vectors([bags[n] for n in unseen], idf) @ weights

    apart = float(scores[labels].mean() - scores[~labels].mean())
    if apart <= 0:
        raise _alike()
    threshold, quality = _best_threshold(scores[labels], scores[~labels])
    idf, weights = _fit(bags, labels.tolist(), classifier)
    topic = Topic(
        classifier=classifier,
        threshold=threshold,
        slope=LOG_ODDS_APART / apart,
        idf=idf,
        weights=dict(sorted(zip(idf, weights.tolist(), strict=True), key=lambda item: -item[1])),
    )
    return topic, quality


def require_enough(examples: int, kind: str) -> None:
    if examples < MIN_EXAMPLES:
        raise UsageError(
            f"too few usable {kind} examples: {examples}; give at least {MIN_EXAMPLES}, and 40 if you can"
        )


def widrow_hoff(vectors: Floats, labels: Sequence[bool]) -> Floats:
    """One pass of G ← G − 2η(G·I − L)I, from G = 0."""
    weights = np.zeros(vectors.shape[1])
    for vector, label in zip(vectors, labels, strict=True):
        weights -= 2 * ETA * (weights @ vector - label) * vector
    return weights


def _naive_bayes(vectors: Floats, labels: Sequence[bool]) -> Floats:
    from sklearn.naive_bayes import MultinomialNB

    off_topic, on_topic = MultinomialNB(alpha=0.1).fit(vectors, labels).feature_log_prob_
    return np.asarray(on_topic - off_topic)


def _svm(vectors: Floats, labels: Sequence[bool]) -> Floats:
    from sklearn.svm import LinearSVC

    machine = LinearSVC(class_weight="balanced", fit_intercept=False, random_state=0)
    return np.asarray(machine.fit(vectors, labels).coef_[0])


CLASSIFIERS: dict[str, Callable[[Floats, Sequence[bool]], Floats]] = {
    "widrow-hoff": widrow_hoff,
    "naive-bayes": _naive_bayes,
    "svm": _svm,
}


def _fit(bags: Sequence[Bag], labels: Sequence[bool], classifier: str) -> tuple[dict[str, float], Floats]:
    idf = features.choose(bags, labels)
    if not idf:
        raise _alike()
    return idf, features.unit(CLASSIFIERS[classifier](features.vectors(bags, idf), labels))


def _best_threshold(positives: Floats, negatives: Floats) -> tuple[float, Quality]:
    """Return the cut with the best F1, halfway between two scores."""
    scores = np.unique(np.concatenate([positives, negatives]))
    cuts = np.maximum((scores[:-1] + scores[1:]) / 2, _MIN_THRESHOLD)
    right = len(positives) - np.searchsorted(np.sort(positives), cuts)
    accepted = right + len(negatives) - np.searchsorted(np.sort(negatives), cuts)
    f1 = 2 * right / (accepted + len(positives))
    best = f1.argmax()
    precision, recall = right[best] / max(accepted[best], 1), right[best] / len(positives)
    return float(cuts[best]), Quality(float(precision), float(recall), float(f1[best]))


def _alike() -> UsageError:
    return UsageError(
        "no words set the positive examples apart from the negative ones; "
        "give positives that share a subject, and negatives on other subjects"
    )
