"""No one input stops the crawl, fills the memory or keeps the event loop to itself."""

import asyncio
import gzip
import socket
import threading
import tracemalloc
from collections import Counter

import pytest

from crawler.crawl import Crawl
from crawler.loop import links, pipeline
from crawler.parse import parsed
from crawler.settings import CrawlSettings
from crawler.storage.capture import Capture
from graphbuild.readers import Record
from graphbuild.stages import scan
from tests.support.web import Response, links_response

A = "http://a.test"


def test_a_robots_txt_of_many_agents_and_many_rules_is_obeyed(web, crawl):
    agents = "".join(f"User-agent: b{'abcdefghij'[n % 10]}{n}\n" for n in range(15_000))
    rules = "".join(f"Disallow:/{n}\n" for n in range(15_000))
    web.robots("a.test", f"{agents}User-agent: *\n{rules}")
    web.links(A, "/14999", "/open")
    assert crawl(f"{A}/").skipped == {"disallowed by robots.txt": 1}
    assert web.requested() == [f"{A}/", f"{A}/open"]


def test_a_malformed_address_in_a_sitemap_is_counted_and_the_rest_read(web, crawl):
    web.route(f"{A}/sitemap.xml", Response(f"<loc>{A}/&#{'1' * 4301};</loc><loc>{A}/1</loc>".encode()))
    assert crawl(f"{A}/sitemap.xml").remarks == {"sitemap with malformed addresses": 1}
    assert web.requested() == [f"{A}/1"]


def test_an_exception_from_reading_a_capture_is_named(monkeypatch):
    def fail(*_):
        raise ZeroDivisionError

    monkeypatch.setattr("crawler.parse.page.read_document", fail)
    capture = Capture(f"{A}/", 0, 200, b"HTTP/1.1 200 OK\r\nContent-Type: text/html", b"<p>")
    assert parsed.read(capture, None).remark == "unreadable:ZeroDivisionError"
    scan._read(Record(capture, 0, 0), [], dropped := Counter())
    assert dropped == {"unreadable_pages (ZeroDivisionError)": 1}


@pytest.mark.parametrize("headers", [b"Content-Encoding: gzip\r\n", b""], ids=["small on the wire", "large"])
def test_bodies_that_stall_hold_little_memory(web, crawl, headers):
    body = gzip.compress(b" " * 10**7)[:-8] if headers else b" " * 2_000_000
    hosts = [f"http://h{n}.test/" for n in range(60)]

    async def stall(request):
        await request.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n%s\r\n" % headers)
        for start in range(0, len(body), 1 << 16):
            await request.write(body[start : start + (1 << 16)])
        sent.append(request)
        if len(sent) == len(hosts):
            await asyncio.sleep(0.3)
            held.append(tracemalloc.get_traced_memory()[0])
            crawl.running.stop()
        await request.stall()

    sent, held = [], []
    for host in hosts:
        web.route(host, stall)
    tracemalloc.start()
    try:
        crawl(*hosts)
    finally:
        tracemalloc.stop()
    assert held[0] < 40e6  # They would be 600 MB decoded, or 120 MB as they are.


def test_no_body_is_too_slow_because_our_workers_were(web, crawl, monkeypatch):
    async def stalled(self):
        await asyncio.sleep(0.7)

    monkeypatch.setattr(pipeline.Pipeline, "wait_for_room", stalled)
    web.page(A, "x" * 500_000)
    web.robots("a.test", "Sitemap: http://b.test/")
    assert crawl(f"{A}/", timeout=0.5, scope="seeds").counts == {}


async def test_other_work_gets_its_turn_amid_a_page_of_very_many_links(web, tmp_path, monkeypatch):
    turns, turn_of_link, add = [0], [], links.Candidate

    async def other_work():
        while True:
            turns[0] += 1
            await asyncio.sleep(0.001)

    monkeypatch.setattr(links, "Candidate", lambda *a, **k: turn_of_link.append(turns[0]) or add(*a, **k))
    web.route(A, links_response(*(f"/{n}" for n in range(60_000))))
    other = asyncio.create_task(other_work())
    async with Crawl(tmp_path, CrawlSettings(proxy=web.proxy, delay=0, max_pages=1)) as crawl:
        crawl.add_seeds([f"{A}/"])
        assert (await crawl.run()).queued == 60_000
    other.cancel()
    assert max(Counter(turn_of_link).values()) < 20_000


def test_silent_name_servers_do_not_hold_up_a_healthy_site(web, crawl, monkeypatch):
    """The look-ups end only once the healthy site is done, so it cannot have waited for one."""
    home, done = f"http://a.test:{web.port}/", threading.Event()

    def getaddrinfo(name, *_):
        if name == b"a.test":
            return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", 0))]
        waits.append(done.wait(20))
        raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")

    def last(_):
        done.set()
        return links_response()

    waits = []
    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    web.links(home, "/1", *(f"http://silent{n}.test/" for n in range(100)))
    for n in range(1, 40):
        web.links(f"{home}{n}", f"/{n + 1}")
    web.route(f"{home}40", last)
    progress = crawl(home, proxy=None, allow_private=True, scope="all", concurrency=64, max_pages=50)
    assert (progress.pages, progress.parked) == (41, {"its name server did not answer": 100})
    assert all(waits)
