"""The apprentice of Chakrabarti, Punera and Subramanyam (2002): it learns which links lead to the topic.

It is a logistic regression on a URL's dossier, trained by AdaGrad, one fetched page at a time. It starts
as a fixed sum of the dossier's scores, and learns both their weights and those of the hashed features.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from crawler.topic.clues import FEATURES, HASHES, PLACES
from crawler.topic.features import Floats

_Dossiers = NDArray[np.void]

_LINKS = 4  # The latest links to a URL, whose features are kept.
_CLUE = np.dtype([("scores", "<f4", 2), ("features", "<u2", FEATURES)])
# The sums are over a URL's parents: 1, the link's two scores, and the parent's relevance.
_DOSSIER = np.dtype([("sums", "<f4", 4), ("features", "<u2", (_LINKS, FEATURES))])
_BLANK = bytes(_DOSSIER.itemsize)

# What the log odds start from. A plain sum over the parents would favour pages that everybody links to.
_FIRST_WEIGHTS = {
    "bias": -3.5,
    "mean score of anchor and URL": 4.4,
    "mean score of the words around": 3.5,
    "mean relevance of the parents": 0.5,
    "log of their summed relevance": 1.0,
    "log of their number": 0.0,
}
_MEASURES = len(_FIRST_WEIGHTS)
_STRENGTHS = np.array([0.6] * PLACES + [0.4] * (FEATURES - PLACES))
_MEASURE_RATE, _MEASURE_DAMPING = 0.15, 1.0
# While nothing in sight is on the topic, every expectation is tiny, and so is every error. Two things let the
# crawl tire of a barren folder even so: a page below _BARREN counts as 0, which is less than was expected of
# it, and the features have next to no damping, so that AdaGrad takes a full step for a tiny error.
_FEATURE_RATE, _FEATURE_DAMPING = 1.0, 1e-8
_BARREN = 0.1


class Apprentice:
    def __init__(self, saved: bytes | None) -> None:
        self._state = np.frombuffer(bytearray(saved or 8 * (_MEASURES + HASHES)), "<f4").reshape(2, -1)
        self._weights, self._squares = self._state[:, _MEASURES:]
        self._measure_weights, self._measure_squares = self._state[:, :_MEASURES]
        if not saved:
            self._measure_weights[:] = list(_FIRST_WEIGHTS.values())

    def to_bytes(self) -> bytes:
        return self._state.tobytes()

    def add_parent(self, stored: Sequence[bytes | None], clues: list[bytes], relevance: float) -> list[bytes]:
        """Return the dossiers with one of a page's links entered in each."""
        dossiers, links = _read(stored), np.frombuffer(b"".join(clues), _CLUE)
        sums = dossiers["sums"]
        dossiers["features"][np.arange(len(links)), sums[:, 0].astype(int) % _LINKS] = links["features"]
        sums += (1, 0, 0, relevance)
        sums[:, 1:3] += links["scores"]
        return list(dossiers.view(f"V{_DOSSIER.itemsize}").tolist())

    def judge(self, stored: Sequence[bytes]) -> list[float]:
        """Return the relevance to expect of each dossier's URL, from 0 to 1."""
        dossiers = _read(stored)
        learnt = (self._weights.take(dossiers["features"]) * _STRENGTHS).sum(axis=(1, 2))
        log_odds = (_measures(dossiers) * self._measure_weights).sum(axis=1) + learnt / _kept_links(dossiers)
        return list(((1 + np.tanh(log_odds / 2)) / 2).tolist())

    def learn(self, stored: bytes, relevance: float) -> None:
        """Learn from the dossier of a URL whose page turned out to have this relevance."""
        outcome = max(relevance - _BARREN, 0) / (1 - _BARREN)
        error, dossier = outcome - self.judge([stored])[0], _read([stored])

        gradient = error * _measures(dossier)[0]
        self._measure_squares += gradient**2
        self._measure_weights += _MEASURE_RATE * gradient / np.sqrt(_MEASURE_DAMPING + self._measure_squares)

        features = dossier["features"][0]
        hashes, where = np.unique(features.ravel(), return_inverse=True)
        strengths = (_STRENGTHS * (features != 0)).ravel()  # 0 is an empty slot.
        gradient = error * np.bincount(where, strengths) / _kept_links(dossier)
        self._squares[hashes] += gradient**2
        self._weights[hashes] += _FEATURE_RATE * gradient / np.sqrt(_FEATURE_DAMPING + self._squares[hashes])


def _read(stored: Sequence[bytes | None]) -> _Dossiers:
    return np.frombuffer(bytearray().join([dossier or _BLANK for dossier in stored]), _DOSSIER)


def _measures(dossiers: _Dossiers) -> Floats:
    """Return a row for each URL, in the order of _FIRST_WEIGHTS."""
    sums = dossiers["sums"].astype(float)
    return np.concatenate([sums / sums[:, :1], np.log1p(sums[:, 3:]), np.log(sums[:, :1])], axis=1)


def _kept_links(dossiers: _Dossiers) -> Floats:
    return np.asarray(np.minimum(dossiers["sums"][:, 0], _LINKS, dtype=float))
