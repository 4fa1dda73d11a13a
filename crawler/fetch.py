"""One HTTP request, with no redirect followed and no retry: those are for the frontier."""

import asyncio
import resource
import socket
import time
from collections import OrderedDict
from contextlib import suppress
from importlib.metadata import version

import aiohttp
from yarl import URL

from crawler import guard, robots, urls
from crawler.capture import Capture
from crawler.errors import UsageError
from crawler.job import Failure, Fault, Job
from crawler.page import AGENT
from crawler.resolver import Resolver
from crawler.response import UndecodableError, read_capture
from crawler.settings import CrawlSettings

MAX_PAGE_BYTES = 10 << 20

_IDLE_S = 5
_RESERVED_DESCRIPTORS = 96  # For site files, workers, look-ups and the database.
_NO_ADDRESS = Failure("host name not found", Fault.CONNECTION)
_PROTOCOL_ERROR = Failure("protocol error", Fault.LASTING)
_PRIVATE = Failure(guard.PRIVATE, Fault.CONNECTION)


class Fetcher:
    def __init__(self, settings: CrawlSettings) -> None:
        self._settings = settings
        self._proxy = _proxy_url(settings.proxy)
        self._resolver = Resolver()
        descriptors = max(_raise_descriptor_limit() - _RESERVED_DESCRIPTORS, 4)
        self.concurrency = min(settings.concurrency, descriptors // 2)
        # aiohttp does not bound idle connections, so only so many origins may keep theirs.
        self._max_kept = min(descriptors // 8, 1024) // settings.per_host or 1
        self._kept_until: OrderedDict[str, float] = OrderedDict()
        self._keeping = self._session(keep=True)
        self._closing = self._session(keep=False)

    async def close(self) -> None:
        await self._keeping.close()
        await self._closing.close()
        await self._resolver.close()

    async def locate(self, url: str) -> str | Failure:
        """Return the IP address by which a site shares its gap with others."""
        try:
            found = await self._resolver.addresses(urls.hostname(url).strip("[]"))
        except OSError:
            return _NO_ADDRESS
        allowed = [ip for ip in found if self._settings.allow_private or not guard.is_private(ip)]
        return min(allowed) if allowed else _PRIVATE

    async def fetch(self, job: Job) -> Capture | Failure:
        deadline = asyncio.get_running_loop().time() + self._settings.timeout
        max_bytes = robots.MAX_BYTES if job.role == "robots" else MAX_PAGE_BYTES
        try:
            async with asyncio.timeout_at(deadline):
                response = await self._session_for(job.url).get(
                    URL(job.url, encoded=True), allow_redirects=False
                )
            async with response:
                if response.status < 200:
                    return _PROTOCOL_ERROR
                if response.status == 407 and self._proxy:
                    return Failure("the proxy wants a password", Fault.CONNECTION)
                capture = await read_capture(job.url, response, max_bytes, deadline, page=job.role == "page")
        except (aiohttp.ClientError, OSError, ValueError, UndecodableError) as error:
            return _explain(error)
        capture.add_note("Depth", job.depth)
        if job.role != "page":
            capture.add_note("Role", job.role)
        if job.robots_for:
            capture.add_note("Robots-For", job.robots_for)
            capture.add_note("Redirects", job.redirects)
        return capture

    def _session_for(self, url: str) -> aiohttp.ClientSession:
        now, origin = time.monotonic(), urls.origin(url)
        while self._kept_until and next(iter(self._kept_until.values())) < now:
            self._kept_until.popitem(last=False)
        if origin not in self._kept_until and len(self._kept_until) >= self._max_kept:
            return self._closing
        self._kept_until[origin] = now + 2 * _IDLE_S  # aiohttp sweeps once in _IDLE_S.
        self._kept_until.move_to_end(origin)
        return self._keeping

    def _session(self, *, keep: bool) -> aiohttp.ClientSession:
        guarded = not (self._proxy or self._settings.allow_private)
        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0,
                resolver=self._resolver,
                use_dns_cache=False,
                force_close=not keep,
                keepalive_timeout=_IDLE_S if keep else None,
                socket_factory=guard.public_socket if guarded else None,
            ),
            proxy=self._proxy,
            headers={
                "User-Agent": f"{AGENT}/{version('yongyai')}",
                "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
                "Accept-Encoding": "gzip",
                "Accept-Language": "th,en;q=0.5",
            },
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=self._settings.timeout / 2),
            auto_decompress=False,
            max_line_size=64 << 10,
            max_field_size=64 << 10,
            max_headers=512,
        )
        session._retry_connection = False  # It would repeat a dropped request at once, inside the gap.
        return session


def _explain(error: Exception) -> Failure:
    match error:
        case aiohttp.ClientProxyConnectionError():
            return Failure("cannot reach the proxy", Fault.CONNECTION)
        case aiohttp.ClientHttpProxyError():
            return Failure("the proxy refused", Fault.CONNECTION)
        case aiohttp.ClientSSLError():
            return Failure("TLS error", Fault.CONNECTION)
        case aiohttp.ClientConnectorError(os_error=socket.gaierror()):
            return _NO_ADDRESS
        case aiohttp.ClientConnectorError() if guard.PRIVATE in str(error.os_error):
            return _PRIVATE
        case aiohttp.ClientConnectorError(os_error=ConnectionRefusedError()):
            return Failure("connection refused", Fault.CONNECTION)
        case aiohttp.ClientConnectorError() | aiohttp.ConnectionTimeoutError():
            return Failure("cannot connect", Fault.CONNECTION)
        case TimeoutError():
            return Failure("no answer in time", Fault.PASSING)
        case aiohttp.ClientResponseError():  # Its status of 400 is aiohttp's, not the server's.
            return _PROTOCOL_ERROR
        case UndecodableError():
            return Failure("undecodable content encoding", Fault.LASTING)
        case ValueError():
            return Failure("unusable URL", Fault.LASTING)
        case _:
            return Failure("connection dropped", Fault.PASSING)


def _proxy_url(proxy: str | None) -> URL | None:
    if proxy is None:
        return None
    with suppress(ValueError):
        url = URL(proxy if "/" in proxy.rstrip("/") else f"http://{proxy}")
        if url.scheme in ("http", "https") and url.host:
            return url
    raise UsageError("the proxy must be an HTTP one, written like http://127.0.0.1:3128")


def _raise_descriptor_limit() -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 10_240 if hard == resource.RLIM_INFINITY else min(hard, 32_768)
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return wanted
    resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return wanted
