"""The apprentice of Chakrabarti, Punera and Subramanyam (2002): it learns which links lead to the topic.

It is a logistic regression on hashed features, trained by AdaGrad, one fetched page at a time.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

FEATURES = 1 << 16  # A link's features are packed as 16-bit hashes.

_RATE = 0.5
_DAMPING = 0.1


class Apprentice:
    def __init__(self, saved: bytes | None = None) -> None:
        state = np.frombuffer(saved, "<f4").copy() if saved else np.zeros(2 * FEATURES, "<f4")
        self._state = state
        self._weights, self._squares = state.reshape(2, FEATURES)

    def to_bytes(self) -> bytes:
        return self._state.tobytes()

    def judge(self, links: Sequence[bytes]) -> NDArray[np.float64]:
        """Return what each link's features add to the log odds. Each has at least one feature."""
        counts = np.fromiter(map(len, links), np.intp, len(links)) // 2
        weights = self._weights.take(np.frombuffer(b"".join(links), "<u2"))
        sums: NDArray[np.float64] = np.add.reduceat(weights, counts.cumsum() - counts) / np.sqrt(counts)
        return sums

    def learn(self, link: bytes, prior: float, relevance: float) -> None:
        """Learn from a link with the given log odds, whose page turned out to have this relevance."""
        error = relevance - (1 + np.tanh((prior + self.judge([link])[0]) / 2)) / 2
        features, counts = np.unique(np.frombuffer(link, "<u2"), return_counts=True)
        gradient = error * counts / np.sqrt(len(link) // 2)
        self._squares[features] += gradient**2
        self._weights[features] += _RATE * gradient / np.sqrt(_DAMPING + self._squares[features])
