"""aiohttp's sessions, and which origins may keep a connection open between requests."""

import resource
import time
from collections import OrderedDict
from importlib.metadata import version
from urllib.parse import quote

import aiohttp
from yarl import URL

from crawler.fetch import guard
from crawler.fetch.resolver import Resolver
from crawler.fetch.wire import MAX_HEAD_BYTES, TidyingConnector
from crawler.parse.document import AGENT
from crawler.settings import CrawlSettings

_IDLE_S = 10
_MAX_KEPT = {"http": 8192, "https": 1024}  # Idle connections. TLS gives each a large buffer.
_RESERVED_DESCRIPTORS = 96  # For site files, workers and the database.


class Sessions:
    def __init__(self, settings: CrawlSettings, resolver: Resolver) -> None:
        self._settings, self._resolver = settings, resolver
        descriptors = max(raise_descriptor_limit() - _RESERVED_DESCRIPTORS, 4)
        # A request may hold two: its socket, and a file for a large body.
        self.concurrency = min(settings.concurrency, descriptors // 3)
        # aiohttp does not bound idle connections, so only so many origins may keep theirs.
        self._spare_descriptors = (descriptors - 2 * self.concurrency) // 2
        self._kept_until: OrderedDict[str, float] = OrderedDict()
        self._never_kept: set[str] = set()
        self._sessions: dict[tuple[URL | None, bool], aiohttp.ClientSession] = {}

    def get(self, origin: str, proxy: URL | None) -> aiohttp.ClientSession:
        kind = proxy, self._may_keep(origin)
        if kind not in self._sessions:
            self._sessions[kind] = self._open(*kind)
        return self._sessions[kind]

    def stop_keeping(self, origin: str) -> None:
        self._never_kept.add(origin)

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

    def _may_keep(self, origin: str) -> bool:
        now = time.monotonic()
        while self._kept_until and next(iter(self._kept_until.values())) < now:
            self._kept_until.popitem(last=False)
        limit = min(_MAX_KEPT[origin.partition(":")[0]], self._spare_descriptors)
        is_full = len(self._kept_until) * self._settings.per_host >= limit
        if origin in self._never_kept or (is_full and origin not in self._kept_until):
            return False
        self._kept_until[origin] = now + 2 * _IDLE_S  # aiohttp sweeps once in _IDLE_S.
        self._kept_until.move_to_end(origin)
        return True

    def _open(self, proxy: URL | None, keep: bool) -> aiohttp.ClientSession:
        settings = self._settings
        session = aiohttp.ClientSession(
            connector=TidyingConnector(
                handshake_s=settings.timeout / 4,
                limit=0,
                resolver=self._resolver,
                use_dns_cache=False,
                force_close=not keep,
                keepalive_timeout=_IDLE_S if keep else None,
                socket_factory=None if proxy or settings.allow_private else guard.public_socket,
            ),
            proxy=proxy,
            headers={
                "User-Agent": _user_agent(settings.contact),
                "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
                "Accept-Encoding": "gzip",
                "Accept-Language": "th,en;q=0.5",
            },
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=settings.timeout / 2),
            auto_decompress=False,
            max_line_size=MAX_HEAD_BYTES,
            max_field_size=MAX_HEAD_BYTES,
            max_headers=2048,
        )
        session._retry_connection = False  # It would repeat a dropped request at once, inside the gap.
        return session


def _user_agent(contact: str | None) -> str:
    product = f"{AGENT}/{version('yongyai')}"
    return f"{product} (+{quote(contact.strip(), safe=' @:/?=&+,%')})" if contact else product


def raise_descriptor_limit() -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 10_240 if hard == resource.RLIM_INFINITY else min(hard, 32_768)
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return wanted
    resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return wanted
