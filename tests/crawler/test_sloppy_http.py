"""Answers that break the rules of HTTP, and that browsers show all the same."""

import asyncio
import gzip

import pytest

from tests.support.web import Response, html_response, in_turn, links_response

A = "http://a.test"
PAGE = b'<a href="/next">next</a>'
LENGTH = b"Content-Length: %d\r\n" % len(PAGE)
CHUNKS = b"%x\r\n%s\r\n0\r\n\r\n" % (len(PAGE), PAGE)
OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
SLOPPY = {
    "bytes beyond the length": OK + LENGTH + b"\r\n" + PAGE + b"<!-- 0.1 s -->",
    "bytes beyond the last chunk": OK + b"Transfer-Encoding: chunked\r\n\r\n" + CHUNKS + b"more",
    "one length twice": OK + LENGTH * 2 + b"\r\n" + PAGE,
    "a length beside chunks": OK + b"Content-Length: 3\r\nTransfer-Encoding: chunked\r\n\r\n" + CHUNKS,
    "no usable length": OK + b"Content-Length: -1\r\n\r\n" + PAGE,
    "a space before the colon": OK + b"X-Frame-Options : DENY\r\n" + LENGTH + b"\r\n" + PAGE,
    "a space in a name": OK + b"Cache Control: no-cache\r\n" + LENGTH + b"\r\n" + PAGE,
    "no colon": OK + b"Warning in line 3\r\n" + LENGTH + b"\r\n" + PAGE,
    "a folded line and a control byte": OK + b"X-A: b\r\n c\x01\r\n" + LENGTH + b"\r\n" + PAGE,
    "bare line feeds and no phrase": b"http/1.1 200\nContent-Type:text/html\n\n" + PAGE,
    "noise before the head": b"\xef\xbb\xbf" + OK + LENGTH + b"\r\n" + PAGE,
    "early hints": b"HTTP/1.1 103 Early Hints\r\nLink : </s.css>\r\n\r\n" + OK + LENGTH + b"\r\n" + PAGE,
}


@pytest.mark.parametrize("bytewise", [False, True])
@pytest.mark.parametrize("fault", SLOPPY)
def test_a_fault_in_every_answer_of_a_server_loses_nothing(web, crawl, fault, bytewise):
    async def answer(request):
        for piece in [bytes([byte]) for byte in SLOPPY[fault]] if bytewise else [SLOPPY[fault]]:
            await request.write(piece)
            await asyncio.sleep(0)

    web.route("a.test", answer)
    assert crawl(f"{A}/").counts == {}
    assert {url: each.body for url, each in crawl.captures().items()} == {f"{A}/": PAGE, f"{A}/next": PAGE}


def test_a_redirect_with_a_body_longer_than_it_says_is_followed(web, crawl):
    web.route(A, Response(b"Moved here", 302, {"Location": "/next", "Content-Length": 0}))
    crawl(f"{A}/")
    assert web.requested() == [f"{A}/", f"{A}/next"]


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("gzip, gzip", gzip.compress(gzip.compress(PAGE))),
        ("gzip", gzip.compress(PAGE)[:-8] + bytes(8)),
        ("gzip", PAGE),
    ],
    ids=["twice", "wrong checksum", "not at all"],
)
def test_a_body_is_read_however_it_was_gzipped(web, crawl, encoding, body):
    web.route(
        f"{A}/robots.txt", Response(b"User-agent: *\nDisallow: /next", headers={"Content-Encoding": "gzip"})
    )
    web.page(A, body, headers={"Content-Encoding": encoding})
    assert crawl(f"{A}/").counts == {"disallowed by robots.txt": 1}
    assert crawl.captures()[f"{A}/"].body == PAGE


@pytest.mark.parametrize("head", [OK + LENGTH + b"\r\n", OK + b"\r\n"])
def test_a_connection_that_drops_after_the_head_is_tried_again(web, crawl, head):
    answers = in_turn(lambda request: request.write(head), lambda request: links_response("/next"))
    web.route(A, lambda request: answers(request)(request))
    web.page(f"{A}/next", "the end")
    progress = crawl(f"{A}/")
    assert (progress.pages, progress.new_pages, progress.counts) == (2, 2, {})


def test_a_page_that_is_whole_is_not_fetched_again_for_a_wrong_length(web, crawl):
    web.route(
        A, lambda request: request.write(OK + b"Content-Length: 999\r\n\r\n<html><a href=/></a></html>")
    )
    crawl(f"{A}/")
    assert web.requested() == [f"{A}/"]


def test_a_server_that_hangs_up_on_every_reused_connection_costs_no_try(web, crawl):
    used = set()

    def answer(request):
        if request._writer in used:
            return None
        used.add(request._writer)
        return html_response("".join(f"<a href=/{n}></a>" for n in range(40)))

    web.route("a.test", answer)
    progress = crawl(f"{A}/")
    assert (progress.pages, progress.counts, progress.parked) == (41, {}, {})
    assert len(web.log) == 43  # robots.txt, and the one request that was lost.


def test_the_proxies_of_the_environment_are_used_and_printed(web, yongyai):
    direct = f"http://127.0.0.1:{web.port}/"
    web.links(A, "/next")
    web.links(direct, "/next")
    env = {"HTTP_PROXY": web.proxy.replace("//", "//me:secret@"), "NO_PROXY": "b.test, 127.0.0.0/8"}
    said = yongyai("crawl", A, direct, "--delay", 0, "--no-build", "--allow-private", env=env).stderr
    assert f"http URLs go through {web.proxy}" in said and "secret" not in said
    proxied = {request.host for request in web.log if "Proxy-Authorization" in request.headers}
    assert (proxied, len(web.requested())) == ({"a.test"}, 4)


@pytest.mark.parametrize("settings", [{"proxy": None}, {"proxy": "none"}])
def test_a_host_that_bypasses_the_proxy_is_still_guarded(web, crawl, dns, monkeypatch, settings):
    dns.update({"a.test": "127.0.0.1", "127.0.0.1": "127.0.0.1"})
    monkeypatch.setenv("http_proxy", web.proxy)
    monkeypatch.setenv("no_proxy", "" if settings["proxy"] else "a.test")
    assert crawl(f"http://a.test:{web.port}/", **settings).parked == {"private address": 1}
    assert not web.log
