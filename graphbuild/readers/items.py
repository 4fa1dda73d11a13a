"""What readers yield besides records and damage."""

from typing import NamedTuple


class Links(NamedTuple):
    """Some rows of a link list."""

    rows: int
    by_source: dict[str, dict[str, str]]  # Source → target → its first anchor that is not empty.


class Skipped(NamedTuple):
    """Something left out or shortened, to be counted under `reason`."""

    reason: str
    times: int = 1
    note: str = ""  # What to tell the user about the file, if anything.
