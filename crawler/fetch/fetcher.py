"""One HTTP request, with no redirect followed and no retry: those are for the frontier."""

import asyncio
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import aiohttp
from yarl import URL

from crawler.common import urls
from crawler.fetch import guard, tls
from crawler.fetch.cookies import Cookies
from crawler.fetch.outage import Endpoint, Outage
from crawler.fetch.proxies import Proxies
from crawler.fetch.request import Failure, Fault, Request
from crawler.fetch.resolver import Resolver
from crawler.fetch.response import Download
from crawler.fetch.sessions import Sessions
from crawler.fetch.wire import HandshakeError, StaleConnectionError
from crawler.reasons import Code
from crawler.settings import CrawlSettings
from crawler.storage.capture import Capture
from crawler.storage.content_encoding import UndecodableError

_PROTOCOL_ERROR = Failure(Code.PROTOCOL_ERROR, Fault.LASTING)
_PRIVATE = Failure(Code.PRIVATE_ADDRESS, Fault.CONNECTION)
_OUTAGE = Failure(Code.OUTAGE, Fault.NONE)


class HttpFetcher:
    """Large bodies wait in the folder `scratch`, and are read into memory once `wait_for_room` returns."""

    def __init__(
        self, settings: CrawlSettings, scratch: Path, wait_for_room: Callable[[], Awaitable[None]]
    ) -> None:
        self._settings, self._scratch, self._wait_for_room = settings, scratch, wait_for_room
        self._proxies, self._resolver = Proxies(settings.proxy), Resolver()
        self._sessions = Sessions(settings, self._resolver)
        self.concurrency = self._sessions.concurrency
        self._tls_offers: dict[str, tls.Offer] = {}  # For the origins that refused the usual one.
        self._cookies = {True: Cookies(), False: Cookies()}  # An unverified server gets none of the others.
        self._outage = Outage(self._can_reach)

    async def aclose(self) -> None:
        await self._sessions.close()

    async def locate(self, url: str) -> str | Failure:
        started = time.monotonic()
        try:
            site = URL(url, encoded=True)
            if any(self._proxies.for_url(site.with_scheme(scheme)) for scheme in ("http", "https")):
                return ""
            return min(await self._addresses(site.raw_host or "", proxied=False), default=None) or _PRIVATE
        except (OSError, ValueError) as error:
            return _OUTAGE if await self._outage.explains_failure(since=started) else _explain(error)

    async def wait_for_network(self) -> bool:
        return await self._outage.wait(self._settings.max_outage)

    async def fetch(self, request: Request) -> Capture | Failure:
        with Download(request, self._scratch) as download:
            failure = await self._try_offers(request, download)
            may_be_outage = (
                failure.fault in (Fault.CONNECTION, Fault.PASSING) if failure else download.is_broken_off
            )
            if (
                may_be_outage
                and failure is not _PRIVATE
                and await self._outage.explains_failure(time.monotonic())
            ):
                return _OUTAGE
            if failure:
                return failure
            await self._wait_for_room()
            try:
                return download.capture()
            except UndecodableError:
                return Failure(Code.UNDECODABLE, Fault.LASTING)

    async def _try_offers(self, request: Request, download: Download) -> Failure | None:
        """A failed handshake has sent no request, so the next kind of TLS is offered at once."""
        origin = urls.origin(request.url)
        offer: tls.Offer | None = self._tls_offers.get(origin, tls.Offer())
        while offer:
            proxy = None
            try:
                url = URL(request.spelling or request.url, encoded=True)
                proxy = self._proxies.for_url(url)
                failure = await self._request(request, url, proxy, offer, download)
            except (aiohttp.ClientError, TimeoutError, ValueError) as error:
                if isinstance(error, StaleConnectionError):
                    self._sessions.stop_keeping(origin)
                if (answered := _handshake_answered(error, tunnel=bool(proxy) and origin[4] == "s")) is None:
                    return _explain(error)
                # aiohttp would stop verifying an https proxy too.
                is_strict = self._settings.strict_tls or (proxy is not None and proxy.scheme == "https")
                offer = offer.after_failure(answered=answered, may_skip_verification=not is_strict)
            else:
                if offer != tls.Offer():
                    self._tls_offers[origin] = offer
                return failure
        return Failure(Code.TLS_ERROR, Fault.CONNECTION)

    async def _request(
        self, request: Request, url: URL, proxy: URL | None, offer: tls.Offer, download: Download
    ) -> Failure | None:
        deadline = asyncio.get_running_loop().time() + self._settings.timeout
        cookies = self._cookies[offer.verified]
        headers = {
            "Cookie": cookies.header(url),
            "If-None-Match": request.etag,
            "If-Modified-Since": request.modified,
        }
        async with asyncio.timeout_at(deadline):
            response = await self._sessions.get(urls.origin(request.url), proxy).get(
                url,
                headers={name: value for name, value in headers.items() if value},
                ssl=tls.context(offer) if url.scheme == "https" else True,
                allow_redirects=False,
            )
        async with response:
            if response.status < 200:
                return _PROTOCOL_ERROR
            if response.status == 407 and proxy:
                return Failure(Code.PROXY_PASSWORD, Fault.CONNECTION)
            peer = proxy or url
            self._outage.note_answer(Endpoint(peer.raw_host or "", peer.port or 0, is_proxy=bool(proxy)))
            cookies.update(url, response.headers.getall("Set-Cookie", []))
            await download.read(response, deadline, verified=offer.verified)
        return None

    async def _addresses(self, name: str, *, proxied: bool, fresh: bool = False) -> list[str]:
        found = await self._resolver.addresses(name, fresh=fresh)
        return [ip for ip in found if proxied or self._settings.allow_private or not guard.is_private(ip)]

    async def _can_reach(self, endpoint: Endpoint) -> bool:
        """Open a connection and send nothing."""
        loop = asyncio.get_running_loop()
        with suppress(OSError):
            for ip in await self._addresses(endpoint.name, proxied=endpoint.is_proxy, fresh=True):
                try:
                    transport, _ = await loop.create_connection(asyncio.Protocol, ip, endpoint.port)
                except ConnectionRefusedError:
                    if not endpoint.is_proxy:  # The refusal came through the network.
                        return True
                except OSError:
                    continue
                else:
                    transport.close()
                    return True
        return False


def _handshake_answered(error: Exception, *, tunnel: bool) -> bool | None:
    """Tell whether the server answered in a handshake that failed. None for any other error."""
    match error:
        case HandshakeError():
            return error.answered
        case aiohttp.ClientSSLError():
            return True
        case aiohttp.ClientProxyConnectionError():
            return None
        case (
            aiohttp.ClientConnectorError(os_error=ConnectionResetError()) | aiohttp.ConnectionTimeoutError()
        ) if tunnel:
            return False
    return None


def _explain(error: Exception) -> Failure:
    match error:
        case StaleConnectionError():
            return Failure(Code.CONNECTION_DROPPED, Fault.NONE)
        case aiohttp.ClientProxyConnectionError():
            return Failure(Code.NO_PROXY, Fault.CONNECTION)
        case aiohttp.ClientHttpProxyError():
            return Failure(Code.PROXY_REFUSED, Fault.CONNECTION)
        case aiohttp.ClientConnectorError(os_error=socket.gaierror() as cause):
            return _explain(cause)
        case socket.gaierror():
            return Failure(
                Code.NO_DNS_ANSWER if error.errno == socket.EAI_AGAIN else Code.HOST_NOT_FOUND,
                Fault.CONNECTION,
            )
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
        case ValueError():
            return Failure(Code.UNUSABLE_URL, Fault.LASTING)
        case _:
            return Failure(Code.CONNECTION_DROPPED, Fault.PASSING)
