"""Servers that are broken, odd or hostile."""

import asyncio
import gzip
import random
import ssl
import tracemalloc
import zlib

import pytest
import trustme

from tests.support.crawling import Crawler
from tests.support.web import Response, Web, html_response, links_response

A, B = "http://a.test", "http://b.test"
MAX_PAGE_BYTES = 10 << 20
OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
PAGE = b'<a href="/next">' + random.Random(0).randbytes(2000).hex().encode()
GZIPPED = gzip.compress(PAGE)


def raw(data):
    """A handler that sends these bytes and hangs up."""
    return lambda request: request.write(data)


@pytest.mark.parametrize(
    ("location", "target"),
    [("/\xa2\xe8\xd2\xc7", "/%A2%E8%D2%C7"), ("/e?n=%27%3F%2F", "/e?n=%27%3F%2F"), ("/a/", "/a/")],
)
def test_a_redirect_is_followed_byte_for_byte(web, crawl, location, target):
    web.redirect(f"{A}/a", location)
    crawl(f"{A}/a")
    assert web.requested() == [f"{A}/a", A + target]


@pytest.mark.parametrize("scope", ["thai", "seeds", "all"])
@pytest.mark.parametrize("home", ["http://www.x.go.th", "http://new-name.test"])
def test_a_seed_that_has_moved_is_crawled_at_its_new_home(web, crawl, scope, home):
    pages = [f"{home}/{name}" for name in "abcdefghijkl"]
    web.redirect("http://x.go.th/", home)
    for page in [home, *pages]:
        web.links(page, *pages)
    crawl("http://x.go.th/", scope=scope)
    assert sorted(web.requested()[2:]) == pages


def test_rules_and_scope_hold_for_every_hop(web, crawl):
    web.robots("a.test", "User-agent: *\nDisallow: /secret")
    web.links(A, "/in", "/out")
    web.redirect(f"{A}/in", "/secret")
    web.redirect(f"{A}/out", B)
    progress = crawl(f"{A}/", scope="seeds")
    assert {request.url for request in web.log} == {f"{A}/{path}" for path in ["robots.txt", "", "in", "out"]}
    assert (progress.counts, progress.parked) == ({"disallowed by robots.txt": 1}, {"out of scope": 1})


def test_long_and_many_headers_are_stored(web, crawl):
    cookies = [f"c{n}=1" for n in range(200)]
    web.page(A, PAGE, headers=[("X-Long", "x" * 9000), *(("Set-Cookie", cookie) for cookie in cookies)])
    crawl(f"{A}/")
    capture = crawl.captures()[f"{A}/"]
    assert (capture.header("X-Long"), capture.headers("Set-Cookie")) == ("x" * 9000, cookies)


@pytest.mark.parametrize(
    "answer",
    ids=["two lengths", "no HTTP", "endless head"],
    argvalues=[
        OK + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        b"SSH-2.0-OpenSSH\r\n",
        OK + b"X: " + b"x" * 300_000,
    ],
)
def test_a_malformed_answer_is_a_protocol_error(web, crawl, answer):
    web.route(A, raw(answer))
    web.route(f"{A}/robots.txt", Response(status=404, headers={"Connection": "close"}))
    assert crawl(f"{A}/", f"{B}/").counts == {"protocol error": 1, "HTTP 404": 1}


def test_a_server_cannot_write_our_notes(web, crawl):
    forged = {"X-Yongyai-Role": "robots", "x-yongyai-cut": "forged", "X-YONGYAI-Robots-For": B}
    web.page(A, PAGE, headers=forged)
    crawl(f"{A}/")
    capture = crawl.captures()[f"{A}/"]
    assert [capture.header(name) for name in forged] == [None] * 3
    assert f"{A}/next" in web.requested()


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: 9999\r\n\r\n" + PAGE,
        b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n" % (len(PAGE), PAGE),
        b"Content-Encoding: gzip\r\nContent-Length: 1000\r\n\r\n" + GZIPPED[:1000],
        b"Content-Encoding: gzip\r\n\r\n" + GZIPPED[:1000],
    ],
    ids=["short", "no last chunk", "cut gzip", "cut gzip of no length"],
)
def test_what_arrived_of_a_cut_body_is_kept_and_marked(web, crawl, rest):
    web.route(A, raw(OK + rest))
    assert crawl(f"{A}/").counts["body cut: incomplete"] == 1
    capture = crawl.captures()[f"{A}/"]
    assert PAGE.startswith(capture.body) and len(capture.body) > 1000
    assert (capture.note("Cut"), capture.header("Content-Length")) == ("incomplete", str(len(capture.body)))
    assert f"{A}/next" in web.requested()


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("gzip", gzip.compress(PAGE[:99]) + gzip.compress(PAGE[99:])),
        ("gzip", GZIPPED + b"\r\n"),
        ("deflate", zlib.compress(PAGE)),
        ("deflate", zlib.compress(PAGE, wbits=-15)),
        ("UTF-8", PAGE),
    ],
    ids=["two members", "trailing bytes", "zlib", "bare deflate", "no encoding at all"],
)
def test_content_encodings_are_undone(web, crawl, encoding, body):
    web.page(A, body, headers={"Content-Encoding": encoding})
    crawl(f"{A}/")
    capture = crawl.captures()[f"{A}/"]
    assert (capture.body, capture.note("Cut"), capture.header("Content-Encoding")) == (PAGE, None, None)


@pytest.mark.parametrize(
    ("start", "reason"), [(OK + b"\r\n", "body cut: too slow"), (OK + b"X-Slow: ", "no answer in time")]
)
def test_an_endless_drip_ends_at_the_deadline(web, crawl, start, reason):
    async def drip(request):
        await request.write(start)
        while True:
            await request.write(b"x")
            await asyncio.sleep(0.05)

    crawl(f"{A}/quick")  # So that robots.txt need not meet the short deadline.
    web.route(A, drip)
    assert crawl(f"{A}/", timeout=0.4).counts[reason] == 1


def test_a_gzip_bomb_stops_at_the_cap(web, crawl):
    packer = zlib.compressobj(1, wbits=31)
    bomb = b"".join(packer.compress(b" " * 2**20) for _ in range(100)) + packer.flush()
    web.page(A, bomb, headers={"Content-Encoding": "gzip"})
    tracemalloc.start()
    try:
        assert crawl(f"{A}/").counts == {"body cut: too large": 1}
        assert tracemalloc.get_traced_memory()[1] < 6 * MAX_PAGE_BYTES
    finally:
        tracemalloc.stop()
    assert len(crawl.captures()[f"{A}/"].body) == MAX_PAGE_BYTES


@pytest.mark.parametrize("length", [b"Content-Length: 2147483648\r\n", b""])
def test_a_video_is_not_downloaded(web, crawl, length):
    sent_mb = []

    async def video(request):
        await request.write(b"HTTP/1.1 200 OK\r\nContent-Type: video/mp4\r\n%s\r\n" % length)
        for megabyte in range(2048):
            sent_mb.append(megabyte)
            await request.write(bytes(2**20))

    web.links(A, "/watch")
    web.route(f"{A}/watch", video)
    assert crawl(f"{A}/").counts == {"not HTML": 1}
    assert len(sent_mb) < 64  # The sockets' buffers take some.


def test_a_site_that_refuses_everything_is_reported_and_left_alone(web, crawl):
    web.route("a.test", html_response("Access denied", status=403))
    for _ in range(2):
        [reason] = crawl(*(f"{A}/{n}" for n in range(50)), concurrency=1).parked
        assert reason.startswith("blocked")
        assert len(web.requested()) == 5


def test_cookies_are_bounded_and_go_back_to_their_host_alone(web, crawl):
    def generous(request):
        cookies = [("Set-Cookie", f"{request.path[1:]}{n}={'x' * 200}") for n in range(100)]
        return html_response(f'<a href="/p{request.path[1:]}"><a href="{B}{request.path}">', headers=cookies)

    web.route("a.test", generous)
    web.robots("a.test", "")
    crawl(f"{A}/p", scope="all", max_depth=2)
    sent = [request.headers.get("Cookie", "") for request in web.log if request.host == "a.test"]
    assert 0 < len(sent[-1]) <= 8190  # The longest header that Apache and nginx accept.
    assert {request.headers.get("Cookie") for request in web.log if request.host == "b.test"} == {None}


@pytest.mark.parametrize("expiry", ["Expires=Mon, 01-Jan-2001 00:00:00 GMT", "Max-Age=0", "Path=/elsewhere"])
def test_a_cookie_that_has_expired_or_is_for_another_path_is_not_sent(web, crawl, expiry):
    web.page(A, '<a href="/1">', headers=[("Set-Cookie", "kept=a%20b"), ("Set-Cookie", f"old=1; {expiry}")])
    crawl(f"{A}/")
    assert web.log[-1].headers["Cookie"] == "kept=a%20b"


@pytest.mark.parametrize("way", [["/"], ["/check", "/"]], ids=["to itself", "and back"])
def test_a_cookie_gate_is_passed(web, crawl, way):
    def gate(request):
        if request.path == "/" and request.headers.get("Cookie") == "seen=1":
            return links_response("/inside")
        onward = way[0] if request.path == "/" else "/"
        return Response(status=302, headers={"Location": onward, "Set-Cookie": "seen=1; Path=/"})

    for path in way:
        web.route(A + path, gate)
    crawl(f"{A}/")
    assert web.requested() == [A + path for path in ["/", *way, "/inside"]]
    assert crawl.captures()[f"{A}/"].status == 200


def test_a_cookie_gate_that_never_opens_is_given_up(web, crawl):
    web.route(A, lambda _: Response(status=302, headers={"Location": "/", "Set-Cookie": f"n={len(web.log)}"}))
    assert sum(crawl(f"{A}/").counts.values()) == 1
    assert len(web.requested()) <= 5


@pytest.fixture
def https(request, tmp_path):
    """An https server with the given flaw, or none. Its root certificate is in `root.pem`."""
    root = trustme.CA()
    root.cert_pem.write_to_path(tmp_path / "root.pem")
    certificate = root.create_child_ca().issue_cert(
        "a.test" if request.param == "wrong name" else "127.0.0.1"
    )
    chain = certificate.cert_chain_pems[: 1 if request.param == "broken chain" else None]
    for pem in certificate.private_key_pem, *chain:
        pem.write_to_path(tmp_path / "server.pem", append=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem")
    if request.param == "old protocol":
        context.set_ciphers("ALL:@SECLEVEL=0")
        context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1
    with Web(context) as server:
        server.links(server.proxy, "/next")
        yield server


def crawl_https(yongyai, server, *options):
    """In a process of its own, since the trusted roots are read once."""
    direct = "--allow-private", "--delay", 0, "--no-build"
    return yongyai("crawl", server.proxy, *direct, *options, env={"SSL_CERT_FILE": "root.pem"})


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion.TLSv1")
class TestTLS:
    @pytest.mark.parametrize(
        ("https", "options", "note"),
        [
            ("sound", [], None),
            ("sound", ["--strict-tls"], None),
            ("broken chain", [], "unverified"),
            ("wrong name", [], "unverified"),
            ("old protocol", [], "unverified"),
        ],
        indirect=["https"],
    )
    def test_pages_are_fetched_and_marked_if_unverified(self, yongyai, https, options, note):
        crawl_https(yongyai, https, *options)
        captures = Crawler(yongyai.workspace, None).captures()
        assert [capture.note("TLS") for capture in captures.values()] == [note, note]

    @pytest.mark.parametrize("https", ["broken chain", "old protocol"], indirect=True)
    def test_strict_tls_sends_a_flawed_server_nothing(self, crawl, https):
        progress = crawl(f"{https.proxy}/", proxy=None, allow_private=True, strict_tls=True)
        assert not https.log
        assert "TLS" in str(progress.parked | progress.counts)
