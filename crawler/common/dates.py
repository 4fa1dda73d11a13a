"""Times, as they are shown and stored in text."""

import time


def moment(unix_time: float) -> str:
    """Spell a time as ISO 8601, in UTC.

    >>> moment(86400.5)
    '1970-01-02T00:00:00Z'
    """
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(max(unix_time, 0)))
