"""The kinds of host that a night's crawl meets, and what `status` should say of a seed of each."""

import asyncio
import gzip
import ssl
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache

import trustme

from crawler.reasons import Code, Reason
from crawler.storage.capture import TOO_LARGE, TOO_SLOW
from tests.support.internet import Exchange, Internet, site_of

PAGES = 20  # Of a healthy site.
FEW_PAGES = 5  # Of a troubled one that can be crawled all the same.

Site = Callable[[Exchange], Awaitable[None]]
Start = Callable[[Internet, str], object]  # Puts a host of the given name on the internet.

_HTML = "Content-Type: text/html\r\n"
_small_site: Site = site_of(FEW_PAGES)


@dataclass
class Kind:
    name: str
    hosts: int  # Of 2,000.
    start: Start
    outcome: str = "fetched"
    reason: Reason = ""
    pages: int = 0  # That must all be fetched.
    seed: str = "http://{}/"


def kinds(authority: trustme.CA) -> list[Kind]:
    """The crawler is to trust `authority`."""

    def secure(issuer: trustme.CA, site: Site) -> Start:
        def start(internet: Internet, name: str) -> None:
            own = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            issuer.issue_cert(name).configure_cert(own)
            internet.host(name, site, own)

        return start

    https, healthy = "https://{}/", site_of(PAGES)
    sloppy = site_of(FEW_PAGES, headers=f"{_HTML}X-Frame-Options : DENY\r\nno colon\r\n")
    too_slow, too_large = Code.BODY_CUT.because(TOO_SLOW), Code.BODY_CUT.because(TOO_LARGE)
    in_robots = Code.ROBOTS_TXT.because
    return [
        Kind("healthy", 1200, _plain(healthy), pages=PAGES),
        Kind("healthy, https", 400, secure(authority, healthy), pages=PAGES, seed=https),
        Kind("no such name", 30, lambda *_: None, "parked", Code.HOST_NOT_FOUND),
        Kind("refuses connections", 25, Internet.address, "parked", Code.CONNECTION_REFUSED),
        Kind("silent name server", 40, _silence_name, "parked", Code.NO_DNS_ANSWER),
        Kind("silent at connect", 25, _silence_address, "parked", Code.CANNOT_CONNECT),
        Kind("silent in the handshake", 10, _silence_handshake, "parked", Code.TLS_ERROR, seed=https),
        Kind("never answers", 25, _plain(Exchange.stall), "parked", in_robots(Code.NO_ANSWER)),
        Kind("always 503", 10, _plain(_busy), "parked", in_robots(Code.STATUS.because(503))),
        Kind("slow", 30, _plain(_slow), pages=FEW_PAGES),
        Kind("bad header lines", 20, _plain(sloppy), pages=FEW_PAGES),
        Kind("drops kept connections", 15, _serve_once, pages=FEW_PAGES),
        Kind(
            "bad certificate",
            15,
            secure(trustme.CA(), _small_site),
            "fetched",
            Code.TLS_UNVERIFIED,
            FEW_PAGES,
            https,
        ),
        Kind("bare seed, only www.", 10, _only_www, pages=FEW_PAGES, seed="{}"),
        Kind("gzip bomb that stalls", 40, _home(stalling_bomb), reason=too_slow),
        Kind("large body that stalls", 25, _home(_stalling_body), reason=too_slow),
        Kind("endless page", 15, _home(_endless), reason=too_large),
        Kind("huge robots.txt", 20, _plain(huge_robots), pages=FEW_PAGES),
        # They lead out of scope, since at a page a second they would take two days.
        Kind("150,000 links", 2, lambda net, name: net.host(name, many_links(f"http://far-{name}/{{}}"))),
        Kind("parser bomb, time", 4, _page("<div>" * 400_000), "dead end", Code.DEFEATED_PARSER),
        Kind("parser bomb, memory", 4, _page(CLONES), "dead end", Code.DEFEATED_PARSER),
        Kind("bot challenge", 15, _page("<title>Just a moment...</title>"), "dead end", Code.CHALLENGE),
        Kind(
            "script shell",
            10,
            _page('<div id=app></div><script src="/app.js"></script>'),
            "dead end",
            Code.SCRIPT_SHELL,
        ),
        Kind("parked domain", 10, _page("<title>Buy this domain</title>"), "dead end", Code.PARKED_DOMAIN),
    ]


# The parser opens each unclosed formatting element again in every paragraph.
CLONES = "<p>" + "".join(f"<b id={number}>" for number in range(3000)) + "<p>x" * 30_000


def _plain(site: Site) -> Start:
    return lambda internet, name: internet.host(name, site)


def at_home(page: Site) -> Site:
    """A site that has only a home page."""
    return lambda exchange: page(exchange) if exchange.path == "/" else exchange.answer("", 404)


def _home(page: Site) -> Start:
    return _plain(at_home(page))


def _page(html: str) -> Start:
    return _home(lambda exchange: exchange.answer(html))


def _silence_name(internet: Internet, name: str) -> None:
    internet.names[name] = None


def _silence_address(internet: Internet, name: str) -> None:
    internet.black_hole(internet.address(name), 80)


def _silence_handshake(internet: Internet, name: str) -> None:
    internet.listen(internet.address(name), 443, lambda reader, _: reader.read())


def _only_www(internet: Internet, name: str) -> None:
    internet.host(f"www.{name}", _small_site)


def _serve_once(internet: Internet, name: str) -> None:
    async def talk(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await internet.serve(_small_site, reader, writer, once=True)
        await reader.read(1)

    internet.listen(internet.address(name), 80, talk)


async def _busy(exchange: Exchange) -> None:
    await exchange.answer("Busy", 503)


async def _slow(exchange: Exchange) -> None:
    await asyncio.sleep(8)
    await _small_site(exchange)


@cache
def _filler(size: int) -> bytes:
    return b'<a href="/next.html">next</a><p>'.ljust(size, b"x")


@cache
def _bomb() -> bytes:
    return gzip.compress(_filler(10_000_000))


async def stalling_bomb(exchange: Exchange) -> None:
    await exchange.answer(_bomb()[:-8], headers=f"{_HTML}Content-Encoding: gzip\r\n", length=len(_bomb()))
    await exchange.stall()


async def _stalling_body(exchange: Exchange) -> None:
    await exchange.answer(_filler(9_000_000), length=9_000_001)
    await exchange.stall()


async def _endless(exchange: Exchange) -> None:
    await exchange.send(f"HTTP/1.1 200 OK\r\n{_HTML}\r\n".encode())
    for _ in range(1000):  # A hundred times what the crawler reads.
        exchange.writer.write(_filler(1 << 20))
        await exchange.writer.drain()


@cache
def _rules() -> str:
    agents = "".join(f"User-agent: b{number}\n" for number in range(12_000))
    return f"{agents}User-agent: *\n" + "".join(f"Disallow: /{number}*x\n" for number in range(14_000))


async def huge_robots(exchange: Exchange) -> None:
    await (exchange.answer(_rules()) if exchange.path == "/robots.txt" else _small_site(exchange))


def many_links(href: str) -> Site:
    """A home page of 150,000 links. `href` has a {} for the number of each."""
    body = "".join(f'<a href="{href.format(number)}">a</a>' for number in range(150_000)).encode()
    return at_home(lambda exchange: exchange.answer(body))
