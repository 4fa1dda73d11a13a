"""Other ways to write a URL: those that a person may have meant, and those that a server insists on."""

import re

from crawler.common import urls
from crawler.storage.capture import Capture, escape_raw_bytes

_MAX_REMEMBERED = 10_000
_SESSION_FOLDER = re.compile(r"([^?]*?)/\([\w()-]+\)(?=/)")  # As ASP.NET writes it when it uses no cookie.


def count_for_bare_seed(url: str) -> int:
    """Return how many spellings there are to try, this one included."""
    name = urls.hostname(url)
    return 4 if "." in name and not name.rpartition(".")[2].isdigit() else 2


def following(url: str) -> str:
    """Go from http to https, and from https to http with or without `www.`.

    >>> following("http://a.test/"), following("https://a.test/"), following("https://www.a.test/")
    ('https://a.test/', 'http://www.a.test/', 'http://a.test/')
    """
    scheme, _, rest = url.partition("://")
    if scheme == "http":
        return f"https://{rest}"
    return f"http://{rest[4:]}" if rest.startswith("www.") else f"http://www.{rest}"


class ServerSpellings:
    """A redirect may name an address with a session id or other escapes, and is followed as it is written."""

    def __init__(self) -> None:
        self._next: dict[str, str] = {}  # By address, for its next request.
        self._session_folders: dict[
            str, tuple[str, str]
        ] = {}  # By origin: a URL's start without and with it.

    def learn(self, redirect: Capture) -> bool:
        """Tell whether the redirect spells its target otherwise than we do."""
        if (address := redirect.location) is None:
            return False
        written = urls.as_written(escape_raw_bytes(redirect.header("Location") or ""), redirect.url)
        if written == address or urls.origin(written) != urls.origin(address):
            return False
        for known in self._next, self._session_folders:
            if len(known) >= _MAX_REMEMBERED:
                known.clear()
        self._next[address] = written
        if (folder := _SESSION_FOLDER.match(written)) and not address.startswith(folder[0]):
            self._session_folders[urls.origin(address)] = f"{folder[1]}/", f"{folder[0]}/"
        return True

    def take(self, address: str) -> str | None:
        if written := self._next.pop(address, None):
            return written
        plain, with_session = self._session_folders.get(urls.origin(address), ("", ""))
        return with_session + address[len(plain) :] if plain and address.startswith(plain) else None
