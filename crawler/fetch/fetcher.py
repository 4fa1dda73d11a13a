"""One HTTP request, with no redirect followed and no retry: those are for the frontier."""

import asyncio
import platform
import resource
import socket
import ssl
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from urllib.parse import quote

import aiohttp
import truststore
from yarl import URL

from crawler.common import urls
from crawler.common.errors import UsageError
from crawler.fetch import guard
from crawler.fetch.cookies import Cookies
from crawler.fetch.outage import Endpoint, Outage
from crawler.fetch.request import Failure, Fault, Request
from crawler.fetch.resolver import Resolver
from crawler.fetch.response import Bounds, read_capture
from crawler.parse import robots, sitemap
from crawler.parse.page import AGENT
from crawler.reasons import Code
from crawler.settings import CrawlSettings
from crawler.storage.capture import Capture
from crawler.storage.content_encoding import UndecodableError

_MAX_BYTES = {"page": 10 << 20, "robots": robots.MAX_BYTES, "sitemap": sitemap.MAX_BYTES}
_IDLE_S = 10
_MAX_KEPT = {"http": 8192, "https": 1024}  # Idle connections. TLS gives each a large buffer.
_RESERVED_DESCRIPTORS = 96  # For site files, workers, look-ups and the database.
_NO_ADDRESS = Failure(Code.HOST_NOT_FOUND, Fault.CONNECTION)
_PROTOCOL_ERROR = Failure(Code.PROTOCOL_ERROR, Fault.LASTING)
_TLS_ERROR = Failure(Code.TLS_ERROR, Fault.CONNECTION)
_PRIVATE = Failure(Code.PRIVATE_ADDRESS, Fault.CONNECTION)
_OUTAGE = Failure(Code.OUTAGE, Fault.CONNECTION)


class HttpFetcher:
    def __init__(self, settings: CrawlSettings, wait_for_room: Callable[[], Awaitable[None]]) -> None:
        self._settings, self._wait_for_room = settings, wait_for_room
        self._proxy = _proxy_url(settings.proxy)
        self._user_agent = _user_agent(settings.contact)
        self._guarded = not (self._proxy or settings.allow_private)
        # aiohttp would stop verifying an https proxy too.
        self._may_skip_verification = not (
            settings.strict_tls or (self._proxy and self._proxy.scheme == "https")
        )
        self._unverified: set[str] = set()  # Origins.
        self._resolver = Resolver()
        self._cookies = {True: Cookies(), False: Cookies()}  # An unverified server gets none of the others.
        self._outage = Outage(self._can_reach)
        descriptors = max(_raise_descriptor_limit() - _RESERVED_DESCRIPTORS, 4)
        self.concurrency = min(settings.concurrency, descriptors // 2)
        # aiohttp does not bound idle connections, so only so many origins may keep theirs.
        self._spare_descriptors = (descriptors - self.concurrency) // 2
        self._kept_until: OrderedDict[str, float] = OrderedDict()
        self._keeping = self._session(keep=True)
        self._closing = self._session(keep=False)

    async def aclose(self) -> None:
        await self._keeping.close()
        await self._closing.close()
        await self._resolver.close()

    async def locate(self, url: str) -> str | Failure:
        try:
            return min(await self._addresses(urls.hostname(url).strip("[]")), default=None) or _PRIVATE
        except OSError:
            return _OUTAGE if await self._outage.explains_failure() else _NO_ADDRESS

    async def wait_for_network(self) -> bool:
        return await self._outage.wait(self._settings.max_outage)

    async def fetch(self, request: Request) -> Capture | Failure:
        origin = urls.origin(request.url)
        verify = origin not in self._unverified
        answer = await self._request(request, origin, verify=verify)
        # A public page without verification is no worse than one over http. No request was sent yet.
        if answer is _TLS_ERROR and verify and self._may_skip_verification:
            answer = await self._request(request, origin, verify=False)
            if isinstance(answer, Capture):
                self._unverified.add(origin)
        return _OUTAGE if _may_be_outage(answer) and await self._outage.explains_failure() else answer

    async def _request(self, request: Request, origin: str, *, verify: bool) -> Capture | Failure:
        deadline = asyncio.get_running_loop().time() + self._settings.timeout
        try:
            url = URL(request.url, encoded=True)
            cookies = self._cookies[verify].header(url)
            headers = {
                "Cookie": cookies,
                "If-None-Match": request.etag,
                "If-Modified-Since": request.modified,
            }
            async with asyncio.timeout_at(deadline):
                response = await self._session_for(origin).get(
                    url,
                    headers={name: value for name, value in headers.items() if value},
                    ssl=_verifying_tls() if verify else _lenient_tls(),
                    allow_redirects=False,
                )
            async with response:
                if response.status < 200:
                    return _PROTOCOL_ERROR
                if response.status == 407 and self._proxy:
                    return Failure(Code.PROXY_PASSWORD, Fault.CONNECTION)
                peer = self._proxy or url
                self._outage.note_answer((peer.raw_host or "", peer.port or 0))
                bounds = Bounds(_MAX_BYTES[request.role], deadline, self._wait_for_room)
                capture = await read_capture(request.url, response, bounds, page=request.role == "page")
        except (aiohttp.ClientError, OSError, ValueError) as error:
            return _explain(error)
        self._cookies[verify].update(url, response.headers.getall("Set-Cookie", []))
        if not verify:
            capture.add_note("TLS", "unverified")
        return capture

    async def _addresses(self, name: str, *, fresh: bool = False) -> list[str]:
        found = await self._resolver.addresses(name, fresh=fresh)
        return [ip for ip in found if not (self._guarded and guard.is_private(ip))]

    async def _can_reach(self, endpoint: Endpoint) -> bool:
        """Open a connection and send nothing."""
        name, port = endpoint
        with suppress(OSError):
            for ip in await self._addresses(name, fresh=True):
                try:
                    transport, _ = await asyncio.get_running_loop().create_connection(
                        asyncio.Protocol, ip, port
                    )
                except ConnectionRefusedError:
                    if not self._proxy:  # The refusal came through the network.
                        return True
                except OSError:
                    continue
                else:
                    transport.close()
                    return True
        return False

    def _session_for(self, origin: str) -> aiohttp.ClientSession:
        now = time.monotonic()
        while self._kept_until and next(iter(self._kept_until.values())) < now:
            self._kept_until.popitem(last=False)
        limit = min(_MAX_KEPT[origin.partition(":")[0]], self._spare_descriptors)
        if origin not in self._kept_until and len(self._kept_until) * self._settings.per_host >= limit:
            return self._closing
        self._kept_until[origin] = now + 2 * _IDLE_S  # aiohttp sweeps once in _IDLE_S.
        self._kept_until.move_to_end(origin)
        return self._keeping

    def _session(self, *, keep: bool) -> aiohttp.ClientSession:
        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0,
                resolver=self._resolver,
                use_dns_cache=False,
                force_close=not keep,
                keepalive_timeout=_IDLE_S if keep else None,
                socket_factory=guard.public_socket if self._guarded else None,
            ),
            proxy=self._proxy,
            headers={
                "User-Agent": self._user_agent,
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


def _may_be_outage(answer: Capture | Failure) -> bool:
    if isinstance(answer, Failure):
        return answer.fault is not Fault.LASTING and answer is not _PRIVATE
    return answer.is_broken_off


@cache
def _verifying_tls() -> ssl.SSLContext | bool:
    """Python from python.org trusts no certificate on macOS, so there the system's keychain decides."""
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if platform.system() == "Darwin" else True


@cache
def _lenient_tls() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
    context.options |= getattr(ssl, "OP_LEGACY_SERVER_CONNECT", 0x4)  # Named only from Python 3.12.
    context.set_ciphers("ALL:@SECLEVEL=0")
    return context


def _user_agent(contact: str | None) -> str:
    product = f"{AGENT}/{version('yongyai')}"
    return f"{product} (+{quote(contact.strip(), safe=' @:/?=&+,%')})" if contact else product


def _explain(error: Exception) -> Failure:
    match error:
        case aiohttp.ClientProxyConnectionError():
            return Failure(Code.NO_PROXY, Fault.CONNECTION)
        case aiohttp.ClientHttpProxyError():
            return Failure(Code.PROXY_REFUSED, Fault.CONNECTION)
        # An old server may simply hang up on a new handshake.
        case aiohttp.ClientSSLError() | aiohttp.ClientConnectorError(os_error=ConnectionResetError()):
            return _TLS_ERROR
        case aiohttp.ClientConnectorError(os_error=socket.gaierror()):
            return _NO_ADDRESS
        case aiohttp.ClientConnectorError(os_error=guard.PrivateAddressError()):
            return _PRIVATE
        case aiohttp.ClientConnectorError(os_error=ConnectionRefusedError()):
            return Failure(Code.CONNECTION_REFUSED, Fault.CONNECTION)
        case aiohttp.ClientConnectorError() | aiohttp.ConnectionTimeoutError():
            return Failure(Code.CANNOT_CONNECT, Fault.CONNECTION)
        case TimeoutError():
            return Failure(Code.NO_ANSWER, Fault.PASSING)
        case aiohttp.ClientResponseError():  # Its status of 400 is aiohttp's, not the server's.
            return _PROTOCOL_ERROR
        case UndecodableError():
            return Failure(Code.UNDECODABLE, Fault.LASTING)
        case ValueError():
            return Failure(Code.UNUSABLE_URL, Fault.LASTING)
        case _:
            return Failure(Code.CONNECTION_DROPPED, Fault.PASSING)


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
