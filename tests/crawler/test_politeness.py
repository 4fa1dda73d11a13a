"""Politeness, as the server's own log shows it."""

import asyncio
import time
from itertools import pairwise

import pytest

from crawler.parse import robots
from tests.support.web import Response, html_response, in_turn, links_response

A, B = "http://a.test", "http://b.test"
ROBOTS = f"{A}/robots.txt"
NO_SECRETS = b"User-agent: *\nDisallow: /secret\n"
CLOCK_S = 0.005  # The event loop's timers count whole milliseconds.


def gaps(requests):
    """Seconds from each answer to the next request, rounded up by the clock's step."""
    return [after.started - before.ended + CLOCK_S for before, after in pairwise(requests)]


def at(web, url):
    return [request for request in web.log if request.url.startswith(url)]


@pytest.fixture
def site(web):
    web.links(A, "/open", "/secret")


def paths(web):
    return {request.path for request in web.log if request.host == "a.test"} - {"/robots.txt"}


@pytest.mark.parametrize(
    ("rules", "fetched"),
    [
        ("\ufeffUser-agent: *\nDisallow: /", []),
        ("User-agent: *\nDisallow: /*s=", ["/", "/%A2", "/%A3", "/%E0%B8%81"]),
        ("User-agent: *\rDisallow: /ก\rDisallow: /?", ["/", "/%A2", "/%A3"]),
        (b"User-agent: *\nDisallow: /\xa2\nDisallow: /?", ["/", "/%A3", "/%E0%B8%81"]),
        ("User-agent: *\rAllow: /\r\rUser-agent: YongYai/1.0\rDisallow: /\rAllow: /$", ["/"]),
        ("User-agent: yong\nAllow: /\n\nUser-agent: *\nDisallow: /", []),
    ],
)
def test_what_is_disallowed_is_not_requested(web, crawl, rules, fetched):
    web.robots("a.test", rules)
    web.links(A, "/?s=1", "/%A2", "/%A3", "/ก")
    assert crawl(f"{A}/").counts["disallowed by robots.txt"] == (5 - len(fetched) if fetched else 1)
    assert sorted(web.requested()) == [A + path for path in fetched]


@pytest.mark.parametrize("status", [400, 401, 403, 404, 410])
def test_an_unavailable_robots_txt_sets_no_rules(web, crawl, site, status):
    web.robots("a.test", NO_SECRETS, status)
    crawl(f"{A}/")
    assert paths(web) == {"/", "/open", "/secret"}


@pytest.mark.parametrize("fault", [Response(status=500), Response(status=503), Response(status=429), None])
def test_an_unreachable_robots_txt_means_not_now(web, crawl, site, fault):
    web.route(ROBOTS, in_turn(fault, fault, Response(NO_SECRETS)))
    crawl(f"{A}/")
    assert [request.path for request in web.log] == ["/robots.txt"] * 3 + ["/", "/open"]


@pytest.mark.parametrize("fault", ["503", "cut", "dripping"])
def test_a_site_whose_robots_txt_never_arrives_keeps_its_urls(web, crawl, site, fault):
    async def answer(request):
        if fault == "503":
            return Response(status=503)
        await request.write(b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\nUser-agent: *\n")
        while fault == "dripping":
            await request.write(b"\n")
            await asyncio.sleep(0.02)
        return None

    web.route(ROBOTS, answer)
    assert sum(crawl(f"{A}/", timeout=0.15).parked.values()) == 1
    assert not web.requested()
    web.robots("a.test", NO_SECRETS)
    crawl()
    assert paths(web) == {"/", "/open"}


@pytest.mark.parametrize(("hops", "fetched"), [(5, {"/", "/open"}), (30, {"/", "/open", "/secret"})])
def test_robots_txt_is_followed_through_five_redirects(web, crawl, site, hops, fetched):
    chain = [ROBOTS, *(f"http://hop{n}.test/rules" for n in range(hops))]
    for here, there in pairwise(chain):
        web.redirect(here, there)
    web.route(chain[-1], Response(NO_SECRETS))
    crawl(f"{A}/")
    assert paths(web) == fetched


def test_500_kib_of_a_huge_robots_txt_count_but_no_cut_line(web, crawl, site):
    start = b"User-agent: *\n#".ljust(500 << 10, b"-") + b"\nDisallow: /secret\n#"
    half_a_rule = b"\nAllow: /secret"
    within_limit = start.ljust(robots.MAX_BYTES - len(half_a_rule), b"-") + half_a_rule
    web.robots("a.test", within_limit + b"-garden\n" + b"#" * (2 << 20))
    crawl(f"{A}/")
    assert paths(web) == {"/", "/open"}


@pytest.mark.parametrize(("hours", "asked", "fetched"), [(23, 1, {"/", "/secret"}), (25, 2, {"/"})])
def test_robots_txt_is_kept_for_a_day(web, crawl, monkeypatch, hours, asked, fetched):
    crawl(f"{A}/")
    web.robots("a.test", NO_SECRETS)
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + hours * 3600)
    crawl(f"{A}/secret")
    assert (len(at(web, ROBOTS)), paths(web)) == (asked, fetched)


@pytest.mark.parametrize(
    ("meta", "tag", "followed"),
    [
        ("noindex, NOFOLLOW", "all", False),
        ("all", "nofollow", False),
        ("all", "yongyai: none", False),
        ("noindex", "otherbot: nofollow", True),
    ],
)
def test_a_page_may_ask_that_its_links_are_not_followed(web, crawl, meta, tag, followed):
    web.page(A, f'<meta name="robots" content="{meta}"><a href="/1">', headers={"X-Robots-Tag": tag})
    crawl(f"{A}/")
    assert (f"{A}/1" in web.requested()) == followed


def test_the_gap_holds_for_robots_txt_redirects_and_www_and_across_a_restart(web, crawl):
    web.redirect(A, "http://www.a.test/")
    web.links("http://www.a.test/", "/1")
    crawl(f"{A}/", delay=0.15, max_pages=2)
    crawl(delay=0.15)
    assert len(web.log) == 5
    assert min(gaps(web.log)) >= 0.15


def test_crawl_delay_beats_the_settings_and_outlives_a_restart(web, crawl):
    web.robots("a.test", "User-agent: *\nCrawl-delay: 0.4")
    web.links(A, "/1", "/2", "/3")
    crawl(f"{A}/", per_host=4, max_pages=3)
    crawl(per_host=4)
    assert len(web.log) == 5
    assert min(gaps(web.log)) >= 0.4


@pytest.mark.parametrize("value", ["-1", "nan", "soon"])
def test_a_senseless_crawl_delay_leaves_the_usual_gap(web, crawl, value):
    web.robots("a.test", f"User-agent: *\nCrawl-delay: {value}")
    crawl(f"{A}/", delay=0.05)
    assert gaps(web.log)[0] >= 0.05


def test_a_crawl_delay_of_a_day_parks_the_site(web, crawl):
    web.robots("a.test", "User-agent: *\nCrawl-delay: 86400")
    assert crawl(f"{A}/", f"{B}/").parked == {"Crawl-delay over 120 s": 1}
    assert web.requested() == [f"{B}/"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Retry-After": "1"},
        {"Retry-After": "Mon, 01 Jan 2001 00:00:01 GMT", "Date": "Mon, 01 Jan 2001 00:00:00 GMT"},
    ],
)
def test_retry_after_holds_one_host_while_others_go_on(web, crawl, headers):
    web.route(A, in_turn(Response(status=429, headers=headers), html_response("<a href=/1>at last</a>")))
    crawl(f"{A}/", f"{B}/")
    assert web.requested()[-2] == f"{A}/"
    assert gaps(at(web, A))[-2] >= 1
    assert crawl.captures()[f"{A}/"].body == b"<a href=/1>at last</a>"


def test_a_long_retry_after_outlives_a_restart(web, crawl):
    web.route(A, Response(status=503, headers={"Retry-After": "7200"}))
    for _ in range(2):
        assert crawl(f"{A}/").parked == {"HTTP 503 with Retry-After": 1}
    assert web.requested() == [f"{A}/"]


def test_names_on_one_address_share_its_gap_from_the_first_request(web, crawl, dns):
    web.listen("127.0.0.2")
    dns.update({f"site{n}.test": "127.0.0.2" for n in range(5)} | {"alone.test": "127.0.0.1"})
    seeds = [f"http://{name}:{web.port}/" for name in dns]
    crawl(*seeds, proxy=None, allow_private=True, delay=0.1, max_pages=4)
    crawl(proxy=None, allow_private=True, delay=0.1)
    shared = [request for request in web.log if request.address == "127.0.0.2"]
    assert (len(shared), sorted(web.requested())) == (10, sorted(seeds))
    assert min(gaps(shared)) >= 0.1


def test_a_robots_txt_that_redirects_to_a_private_address_is_not_followed(web, crawl):
    web.redirect(ROBOTS, f"http://127.0.0.1:{web.port}/rules")
    assert crawl(f"{A}/").parked == {"private address": 1}
    assert {request.url for request in web.log} == {ROBOTS}


def test_a_failing_host_gets_doubling_pauses_and_then_peace(web, crawl):
    web.route("a.test", Response(status=503))
    web.robots("a.test", "")
    progress = crawl(*(f"{A}/{n}" for n in range(50)))
    pauses = gaps(web.log[1:])
    assert len(pauses) == 5
    assert all(pause >= 0.02 * 2**n for n, pause in enumerate(pauses)), pauses
    assert progress.parked == {"HTTP 503": 50}


def test_a_slow_host_gets_a_longer_gap(web, crawl):
    async def slow(request):
        await asyncio.sleep(0.2)
        return links_response("/1")

    web.route(A, slow)
    crawl(f"{A}/", delay=0.01)
    assert gaps(web.log)[-1] >= 0.4


def test_every_request_names_the_crawler_and_its_contact(web, crawl):
    crawl(f"{A}/", contact="crawl@example.ac.th")
    [agent] = {request.headers["User-Agent"] for request in web.log}
    assert agent.startswith("yongyai/") and "crawl@example.ac.th" in agent


def test_a_small_budget_leaves_most_of_a_long_seed_list_alone(web, crawl):
    web.route("*", links_response())
    crawl(*(f"http://site{number}.test/" for number in range(300)), max_pages=10, concurrency=4)
    assert len(crawl.captures()) == 10
    assert 10 <= sum(request.path == "/robots.txt" for request in web.log) < 30


def test_a_site_that_only_skips_does_not_keep_the_turn(web, crawl):
    web.robots("a.test", "User-agent: *\nDisallow: /")
    web.links(f"{B}/")
    progress = crawl(*(f"{A}/{number}" for number in range(5000)), f"{B}/", max_pages=1, concurrency=1)
    assert (web.requested(), progress.ended) == ([f"{B}/"], "budget")
