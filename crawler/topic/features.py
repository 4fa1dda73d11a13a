"""Choosing a topic's feature words, and turning pages into vectors of them."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress, repeat

import numpy as np
from numpy.typing import NDArray

FEATURES = 1000

Bag = Counter[str]  # How often each word occurs in a page.
Floats = NDArray[np.float64]

_STOP_WORDS = """
    about above after again against all also am an and any are as at be because been before being below
    between both but by can could did do does down during each few for from further had has have having he
    her here hers him his how however if in into is it its itself just may me might more most much must my
    no nor not now of off on once only or other our out over own same shall she should so some such than
    that the their them then there these they this those through to too under until up upon us very was we
    were what when where which while who whom why will with would you your
    และ ที่ ของ ใน การ ความ เป็น หรือ โดย ซึ่ง จาก ได้ ให้ กับ แต่ ว่า นี้ นั้น แล้ว ด้วย อยู่ เช่น คือ
    一个 一些 一种 我们 他们 你们 这个 那个 这些 这样 可以 因为 所以 但是 而且 以及 或者 如果 就是 没有 已经
"""
STOP_WORDS = frozenset(_STOP_WORDS.split()) | frozenset("abcdefghijklmnopqrstuvwxyz")


def choose(bags: Sequence[Bag], labels: Sequence[bool]) -> dict[str, float]:
    """Return the words that chi-square ties most closely to the label, each with its idf."""
    pages, positives = len(bags), sum(labels)
    anywhere = Counter(chain.from_iterable(bags))
    on_topic = Counter(chain.from_iterable(compress(bags, labels)))
    words = [word for word, having in anywhere.items() if having < pages and word not in STOP_WORDS]
    having = np.fromiter(map(anywhere.get, words), float)
    having_on_topic = np.fromiter(map(on_topic.get, words, repeat(0)), float)
    # Without the factor that all words share.
    chi_square = (having_on_topic * pages - having * positives) ** 2 / (having * (pages - having))
    best = np.argsort(-chi_square, kind="stable")[:FEATURES]
    return {words[number]: math.log(pages / having[number]) for number in best}


def vectors(bags: Sequence[Bag], idf: dict[str, float]) -> Floats:
    """Return a row for each page: its tf-idf vector, of unit length unless it has no feature."""
    column = {word: number for number, word in enumerate(idf)}
    rows = np.zeros((len(bags), len(idf)))
    for row, bag in zip(rows, bags, strict=True):
        for word in bag.keys() & idf.keys():
            row[column[word]] = bag[word] * idf[word]
    return unit(rows)


def unit(values: Floats) -> Floats:
    length = np.linalg.norm(values, axis=-1, keepdims=True)
    return np.asarray(values / np.where(length > 0, length, 1))
