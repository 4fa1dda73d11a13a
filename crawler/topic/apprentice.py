"""The apprentice of Chakrabarti, Punera and Subramanyam (2002): it learns which links lead to the topic.

It is a logistic regression on a URL's dossier, trained by AdaGrad, one fetched page at a time. It starts
as a fixed sum of the dossier's scores, and learns both their weights and those of the hashed features.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crawler.topic.clues import FEATURES, FOLDER, HASHES, PLACES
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
_STRENGTHS = np.array(([0.6] * PLACES + [0.4] * (FEATURES - PLACES)) * _LINKS)
_MEASURE_RATE, _MEASURE_DAMPING = 0.15, 1.0
_FEATURE_RATE, _FEATURE_DAMPING = 1.0, 0.1
# While nothing in sight is on the topic, every expectation is tiny, and so is every error. Two things let the
# crawl tire of a barren folder even so: a page below _BARREN counts as 0, which is less than was expected of
# it, and a folder's weight has next to no damping, so that AdaGrad takes a full step for a tiny error.
_FOLDER_DAMPING = 1e-8
_BARREN = 0.1


class _Inputs(NamedTuple):
    """A row for each dossier."""

    measures: Floats  # In the order of _FIRST_WEIGHTS.
    features: NDArray[np.uint16]
    kept_links: Floats

    @staticmethod
    def of(stored: Sequence[bytes]) -> "_Inputs":
        dossiers = _read(stored)
        sums = dossiers["sums"].astype(float)
        parents, relevance = sums[:, :1], sums[:, 3:]
        measures = np.concatenate([sums / parents, np.log1p(relevance), np.log(parents)], axis=1)
        features = dossiers["features"].reshape(-1, _LINKS * FEATURES)
        return _Inputs(measures, features, np.minimum(parents[:, 0], _LINKS))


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
        return list(self._expect(_Inputs.of(stored)).tolist())

    def learn(self, stored: bytes, relevance: float) -> None:
        """Learn from the dossier of a URL whose page turned out to have this relevance."""
        outcome = max(relevance - _BARREN, 0) / (1 - _BARREN)
        inputs = _Inputs.of([stored])
        error = outcome - float(self._expect(inputs)[0])

        gradient = error * inputs.measures[0]
        self._measure_squares += gradient**2
        self._measure_weights += _MEASURE_RATE * gradient / np.sqrt(_MEASURE_DAMPING + self._measure_squares)

        strengths: dict[int, float] = {}  # A feature may occur in several links.
        for feature, strength in zip(inputs.features[0].tolist(), _STRENGTHS.tolist(), strict=True):
            if feature:  # 0 is an empty slot.
                strengths[feature] = strengths.get(feature, 0) + strength
        hashes = np.fromiter(strengths, np.intp)
        gradient = np.fromiter(strengths.values(), float) * (error / inputs.kept_links[0])
        damping = np.where(hashes == inputs.features[0, FOLDER], _FOLDER_DAMPING, _FEATURE_DAMPING)
        self._squares[hashes] += gradient**2
        self._weights[hashes] += _FEATURE_RATE * gradient / np.sqrt(damping + self._squares[hashes])

    def _expect(self, inputs: _Inputs) -> Floats:
        learnt = (self._weights.take(inputs.features) * _STRENGTHS).sum(axis=1) / inputs.kept_links
        log_odds = (inputs.measures * self._measure_weights).sum(axis=1) + learnt
        return np.asarray((1 + np.tanh(log_odds / 2)) / 2)


def _read(stored: Sequence[bytes | None]) -> _Dossiers:
    return np.frombuffer(bytearray().join([dossier or _BLANK for dossier in stored]), _DOSSIER)
