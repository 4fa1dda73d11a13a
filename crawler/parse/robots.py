"""robots.txt, after RFC 9309."""

import re
from urllib.parse import quote_from_bytes

from protego import Protego
from w3lib.encoding import read_bom

from crawler.parse.page import AGENT

MAX_BYTES = 512 << 10  # 2.5 asks for at least 500 KiB.
MAX_REDIRECTS = 5  # 2.3.1.2
MAX_AGE_S = 24 * 3600  # 2.4

_SITEMAP = re.compile(r"(?:^|(?<=\r))[ \t]*sitemap[ \t]*:[ \t]*(\S+)", re.I | re.M)
_HIGH_ESCAPE = re.compile(r"%([89A-Fa-f][0-9A-Fa-f])")
_PRODUCT_TOKEN = re.compile(r"(?<![^\r\n])[ \t]*user[- ]?agent[ \t:]+(\*(?=\s)|[a-z_-]+)[^\r\n]*", re.I)


class Rules:
    """The rules that one robots.txt sets for one agent."""

    def __init__(self, text: str, agent: str = AGENT) -> None:
        # 2.2.1: a group is ours if it names the whole token. Protego would settle for its beginning.
        self._agent = agent if agent.lower() in map(str.lower, _PRODUCT_TOKEN.findall(text)) else "*"
        self._parsed = Protego.parse(_keep_bytes_apart(_PRODUCT_TOKEN.sub(r"user-agent: \1", text)))
        self.delay_s = self._parsed.crawl_delay(self._agent) or 0.0

    def allow(self, url: str) -> bool:
        return self._parsed.can_fetch(_keep_bytes_apart(url), self._agent)


def decode(body: bytes) -> str:
    """Return a robots.txt in ASCII. Rules match octets (2.2.2), so other bytes are escaped, not decoded."""
    encoding, bom = read_bom(body)
    if encoding and bom:
        body = body[len(bom) :].decode(encoding, "replace").encode()
    return quote_from_bytes(body.lstrip(b"\xef\xbb\xbf"), safe=bytes(range(1, 128)))


def sitemaps(text: str) -> list[str]:
    return _SITEMAP.findall(text)


def _keep_bytes_apart(text: str) -> str:
    """Respell each escaped high byte as a letter of its own: Protego confuses escapes that are not UTF-8."""
    return _HIGH_ESCAPE.sub(lambda escape: chr(0x100 + int(escape[1], 16)), text)
