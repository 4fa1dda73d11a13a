"""When the next round of refreshing is due, and when to try again after a failure."""

import os
import time
from contextlib import suppress
from pathlib import Path

MAX_BACK_OFF_S = 3600

_DONE = b"done\n"


class BackOff:
    """Waits that double.

    >>> back_off = BackOff(1000)
    >>> [back_off.next_s() for _ in range(4)]
    [1000, 2000, 3600, 3600]
    """

    def __init__(self, first_s: float) -> None:
        self._first_s = self._next_s = first_s

    def next_s(self) -> float:
        wait_s, self._next_s = self._next_s, min(2 * self._next_s, MAX_BACK_OFF_S)
        return wait_s

    def reset(self) -> None:
        self._next_s = self._first_s


class RefreshClock:
    """The file `refreshed` was last modified when the period began. It is empty until a round is done.

    The time is also held here, or a full disk would make one round follow another.
    """

    def __init__(self, workspace: Path) -> None:
        self._path = workspace / "refreshed"
        self._since: float | None = None
        self._follows_a_round = False
        with suppress(OSError):
            stat = self._path.stat()
            self._since, self._follows_a_round = stat.st_mtime, stat.st_size > 0

    @property
    def last_round_at(self) -> float | None:
        return self._since if self._follows_a_round else None

    def has_run(self, period_s: float) -> bool:
        now = time.time()
        if self._since is None or self._since > now:  # A time in the future is that of a wrong clock.
            self._start(now)
            return False
        return now >= self._since + period_s

    def note_round(self) -> None:
        self._follows_a_round = True
        self._start(time.time())

    def _start(self, now: float) -> None:
        self._since = now
        with suppress(OSError):
            self._path.write_bytes(_DONE if self._follows_a_round else b"")
            os.utime(self._path, (now, now))
