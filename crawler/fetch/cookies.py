"""Cookies, which some sites demand before they serve a page. They stay with the origin that set them."""

import re
from collections import OrderedDict

MAX_ORIGINS = 10_000
MAX_COOKIES = 20
MAX_BYTES = 4096

_COOKIE = re.compile(r"([!-:<>-~]++) *+= *+([ -:<-~]*+)(?:;|$)")
_EXPIRED = re.compile(r";\s*(?:max-age\s*=\s*(?:0\b|-)|expires\s*=[^;]*\b1970\b)", re.IGNORECASE)


class Cookies:
    """The oldest go first when a limit is passed. Paths are ignored."""

    def __init__(self) -> None:
        self._jars: OrderedDict[str, dict[str, str]] = OrderedDict()

    def header(self, origin: str) -> str:
        return "; ".join(self._jars.get(origin, {}).values())

    def update(self, origin: str, set_cookies: list[str]) -> None:
        if not set_cookies:
            return
        jar = self._jars[origin] = self._jars.pop(origin, {})
        for line in set_cookies:
            if (cookie := _COOKIE.match(line)) and cookie.end() <= MAX_BYTES:
                jar.pop(cookie[1], None)
                if not _EXPIRED.search(line):
                    jar[cookie[1]] = f"{cookie[1]}={cookie[2].rstrip()}"
        while len(jar) > MAX_COOKIES or len(self.header(origin)) > MAX_BYTES:
            del jar[next(iter(jar))]
        if len(self._jars) > MAX_ORIGINS:
            self._jars.popitem(last=False)
