"""The path that a proxy hides: real name look-ups, several addresses, kept connections and TLS."""

import asyncio
import socket
import ssl
import time
import warnings
from contextlib import suppress
from functools import partial
from itertools import pairwise

import pytest
import trustme

from crawler.common.workers import Workers
from crawler.crawl import Crawl
from crawler.fetch import guard, tls
from crawler.fetch.fetcher import HttpFetcher
from crawler.reasons import Code
from crawler.report import reading
from crawler.seeds.mentions import as_seed
from tests.support import namespace
from tests.support.crawling import Crawler
from tests.support.internet import Internet, paths_of, site_of

pytestmark = pytest.mark.isolated

SMALL_HELLO_BYTES = 1000


@pytest.fixture
def internet():
    if namespace.is_inside():
        with Internet() as internet:
            yield internet
    else:
        yield None


@pytest.fixture
def crawl(tmp_path, monkeypatch):
    """The guard stays on. For it, the hosts' 127.1.x.x are public, and the rest of loopback is private."""
    is_private = guard.is_private
    # Starting workers is most of the work here. On a busy machine, nice ones would take seconds for it.
    monkeypatch.setattr("crawler.loop.pipeline.Workers", lambda count, **_: Workers(count, nicer=0))
    monkeypatch.setattr("crawler.loop.pipeline._MAX_WORKERS", 1)
    monkeypatch.setattr(guard, "is_private", lambda host: not host.startswith("127.1.") and is_private(host))
    return Crawler(tmp_path / "data", proxy=None)


@pytest.fixture
def trusted(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(path := tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(path))
    tls.context.cache_clear()
    yield authority
    tls.context.cache_clear()


def certified(name, authority=None):
    """Without an authority, the certificate comes from one that nobody knows."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    (authority or trustme.CA()).issue_cert(name).configure_cert(context)
    return context


def without_intermediate(name, authority, folder):
    leaf = authority.create_child_ca().issue_cert(name)
    (path := folder / "leaf.pem").write_bytes(leaf.private_key_pem.bytes() + leaf.cert_chain_pems[0].bytes())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


def old_tls(name, authority):
    context = certified(name, authority)
    context.set_ciphers("ALL:@SECLEVEL=0")
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1
    return context


async def relay(reader, writer, ip, port, first=b""):
    async def copy(source, sink):
        with suppress(OSError):
            while data := await source.read(1 << 16):
                sink.write(data)
        sink.close()

    far_reader, far_writer = await asyncio.open_connection(ip, port)
    far_writer.write(first)
    await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))


def start_proxy(internet, monkeypatch, routes):
    """Tunnel to the addresses in `routes`, whose names only the proxy knows. Return what it is asked."""
    asked = []

    async def talk(reader, writer):
        method, target, *_ = (await reader.readuntil(b"\r\n\r\n")).decode().split()
        asked.append(f"{method} {target}")
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await relay(reader, writer, routes[target.removesuffix(":443")], 443)

    internet.listen("127.0.0.1", 3128, talk)
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:3128")
    return asked


def behind_firewall(internet, ip):
    """Return an address that passes connections on to `ip`, unless they begin with a large ClientHello."""

    async def talk(reader, writer):
        head = await reader.readexactly(5)
        if int.from_bytes(head[3:]) > SMALL_HELLO_BYTES:
            dropped.append(head)
            await reader.read()
        else:
            await relay(reader, writer, ip, 443, head)

    dropped = []
    internet.listen(front := internet.address("firewall.test"), 443, talk)
    return front, dropped


def marks(crawl):
    """The note on TLS of each stored page."""
    return [capture.note("TLS") for capture in crawl.captures().values() if capture.ok]


def fates(crawl):
    return [(fate.outcome, fate.reason) for fate in crawl.seeds()]


def test_silent_name_servers_do_not_hold_up_a_healthy_site(internet, crawl, monkeypatch):
    silent = [f"silent{number}.test" for number in range(200)]
    internet.names |= dict.fromkeys(silent)
    site, ended = site_of(41, links=[f"http://{name}/" for name in silent]), []
    locate = HttpFetcher.locate

    async def note_end(fetcher, url):
        answer = await locate(fetcher, url)
        if "silent" in url:
            ended.append(answer.reason)
            await all_served.wait()  # However slow this machine is, no look-up gives its place back.
        return answer

    async def healthy(exchange):
        await site(exchange)
        if len(internet.log) == 42:
            loops[0].call_soon_threadsafe(all_served.set)

    async def run(running):
        loops.append(asyncio.get_running_loop())
        return await asyncio.wait_for(usual_run(running), 60)

    all_served, loops, usual_run = asyncio.Event(), [], Crawl.run
    monkeypatch.setattr(HttpFetcher, "locate", note_end)
    monkeypatch.setattr(HttpFetcher, "wait_for_network", lambda _: pytest.fail("waiting for the network"))
    monkeypatch.setattr(Crawl, "run", run)
    monkeypatch.setattr("crawler.frontier.health.Health.verdict", lambda _, site: site.trouble)  # One try.
    internet.host("a.test", healthy)
    progress = crawl("http://a.test/", scope="all", delay=0.01, concurrency=128)
    assert sorted(internet.paths("a.test")) == sorted(["/robots.txt", *paths_of(41)])
    assert ended == [Code.NO_DNS_ANSWER] * 200
    assert progress.ended == "finished"


@pytest.mark.parametrize("origin", ["http://www.a.test", "https://a.test", "https://www.a.test"])
def test_a_bare_seed_is_found_under_the_spelling_that_answers(internet, crawl, trusted, origin):
    scheme, name = origin.split("://")
    internet.host(name, site_of(3), certified(name, trusted) if scheme == "https" else None)
    crawl(as_seed("a.test"))
    assert set(crawl.captures()) == {origin + path for path in paths_of(3)}
    assert [(fate.end, fate.outcome, fate.reason) for fate in crawl.seeds()] == [
        (f"{origin}/", "fetched", "")
    ]


@pytest.mark.parametrize("down", ["refusing", "silent"])
@pytest.mark.parametrize("down_first", [True, False])
def test_a_bad_chain_beside_an_address_that_is_down(internet, crawl, trusted, tmp_path, down, down_first):
    internet.host("a.test", site_of(3), without_intermediate("a.test", trusted, tmp_path))
    dead = internet.address("a.test")
    if down == "silent":
        internet.black_hole(dead, 443)
    internet.names["a.test"].sort(key=lambda ip: ip == dead, reverse=down_first)
    assert (socket.getaddrinfo("a.test", 443)[0][4][0] == dead) == down_first
    crawl("https://a.test/")
    assert marks(crawl) == ["unverified"] * 3


def test_old_tls_is_fetched_and_marked_unless_tls_is_strict(internet, crawl, trusted):
    internet.host("a.test", site_of(3), old_tls("a.test", trusted))
    crawl("https://a.test/", strict_tls=True)
    assert fates(crawl) == [("parked", Code.TLS_ERROR)]
    assert not internet.log
    crawl()
    assert marks(crawl) == ["unverified"] * 3


@pytest.mark.skipif(
    ssl.OPENSSL_VERSION_INFO < (3, 5), reason="a large ClientHello needs OpenSSL 3.5 or later"
)
@pytest.mark.parametrize("proxied", [False, True])
def test_a_server_that_ignores_a_large_hello_gets_a_small_one(internet, crawl, trusted, monkeypatch, proxied):
    front, dropped = behind_firewall(
        internet, internet.host("b.test", site_of(3), certified("a.test", trusted))
    )
    if proxied:
        start_proxy(internet, monkeypatch, {"a.test": front})
    else:
        internet.names["a.test"] = [front]
    crawl("https://a.test/", timeout=2)
    assert marks(crawl) == [None] * 3
    assert len(dropped) == 1


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_connection_that_closes_as_it_is_reused_costs_no_try(internet, crawl, trusted, scheme):
    delay_s, lost = 0.02, []

    async def talk(reader, writer):
        await internet.serve(site_of(5), reader, writer, once=True)
        # The keep-alive time runs out, and the news of that crosses the next request on the wire.
        if await reader.read(1):
            lost.append(time.monotonic())

    secure = certified("a.test", trusted) if scheme == "https" else None
    internet.listen(internet.address("a.test"), 443 if secure else 80, talk, secure)
    progress = crawl(f"{scheme}://a.test/", delay=delay_s)
    assert lost
    assert sorted(internet.paths("a.test")) == sorted(["/robots.txt", *paths_of(5)])
    assert (progress.good_pages, progress.failed) == (5, {})
    with reading(crawl.workspace) as report:
        assert {report.entry(url).attempts for url in crawl.captures()} == {0}
    arrivals = sorted([*lost, *(exchange.start for exchange in internet.log)])
    assert min(*internet.gaps_s(), *(after - before for before, after in pairwise(arrivals))) >= delay_s


def test_https_goes_through_the_proxy_of_the_environment(internet, crawl, trusted, monkeypatch):
    servers = {
        "good.test": certified("good.test", trusted),
        "bad.test": certified("bad.test"),
        "old.test": old_tls("old.test", trusted),
    }
    routes = {name: internet.host(f"hidden.{name}", site_of(2), each) for name, each in servers.items()}
    asked = start_proxy(internet, monkeypatch, routes)
    internet.host("plain.test", site_of(2))
    crawl("http://plain.test/", *(f"https://{name}/" for name in servers))
    assert fates(crawl) == [("fetched", "")] * 2 + [("fetched", Code.TLS_UNVERIFIED)] * 2
    assert len(marks(crawl)) == 8
    assert set(asked) == {f"CONNECT {name}:443" for name in servers}


PRIVATE = "127.0.0.2"


@pytest.fixture
def intranet(internet):
    """Servers at a private address, which no test may reach."""
    if internet:
        internet.listen(PRIVATE, 80, partial(internet.serve, site_of(1)))
        internet.listen(PRIVATE, 443, partial(internet.serve, site_of(1)))
    yield
    assert not internet or PRIVATE not in internet.connections


@pytest.mark.usefixtures("intranet")
def test_the_guard_holds_for_every_spelling_and_beside_a_public_address(internet, crawl):
    internet.names |= {"a.test": [PRIVATE], "www.b.test": [PRIVATE], "c.test": [PRIVATE], "d.test": [PRIVATE]}
    internet.host("c.test", site_of(2), certified("c.test"))
    internet.address("d.test")
    crawl(as_seed("a.test"), as_seed("b.test"), "https://c.test/", "https://d.test/")
    assert [outcome for outcome, _ in fates(crawl)] == ["parked", "parked", "fetched", "parked"]
    assert fates(crawl)[0] == ("parked", Code.PRIVATE_ADDRESS)


@pytest.mark.usefixtures("intranet")
@pytest.mark.parametrize("retry", ["small hello", "unverified", "new connection"])
def test_the_guard_holds_when_a_name_turns_private_before_a_second_try(internet, crawl, monkeypatch, retry):
    async def talk(reader, writer):
        if retry == "new connection":
            await internet.serve(site_of(2), reader, writer, once=True)
        await reader.read(1)
        internet.names["a.test"] = [PRIVATE]
        if retry == "unverified":
            writer.write(b"\x15\x03\x03\x00\x02\x02\x28")  # The alert "handshake failure".

    monkeypatch.setattr("crawler.fetch.resolver._KEEP_S", 0)
    scheme, port = ("http", 80) if retry == "new connection" else ("https", 443)
    internet.listen(internet.address("a.test"), port, talk)
    crawl(f"{scheme}://a.test/")
    assert fates(crawl) == [("parked", Code.PRIVATE_ADDRESS)]


@pytest.mark.usefixtures("intranet")
def test_the_guard_holds_beside_a_proxy(internet, crawl, monkeypatch):
    asked = start_proxy(internet, monkeypatch, {PRIVATE: PRIVATE})
    monkeypatch.setenv("NO_PROXY", "b.test")
    internet.names |= {"a.test": [PRIVATE], "b.test": [PRIVATE]}
    crawl("http://a.test/", "https://b.test/", f"https://{PRIVATE}/")
    assert fates(crawl) == [("parked", Code.PRIVATE_ADDRESS)] * 3
    assert not asked
