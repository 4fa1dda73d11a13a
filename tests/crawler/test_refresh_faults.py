"""A refresh loses nothing to a passing fault, lets go of what has died, and always advances."""

import random
import time

import pytest

from api.monitoring.page import page
from api.monitoring.status import status
from api.queries.diff import diff
from api.queries.nodes import stats
from benchmarks.two_years import simulate
from crawler.frontier import database
from crawler.storage import repository
from graphbuild import Graph
from graphbuild.build import build
from graphbuild.settings import BuildSettings
from tests.graphbuild.records import write
from tests.support.web import Response, html_response

A = "http://a.test"
PATHS = ["/", *(f"/{n}" for n in range(1, 8))]
MENU = "".join(f'<a href="{path}">x</a>' for path in PATHS)
EDGES = len(PATHS) * (len(PATHS) - 1)
MODIFIED = "Fri, 01 Jan 2027 00:00:00 GMT"


def healthy(request):
    text = random.Random(request.path).randbytes(1500).hex()
    found = request.path in PATHS
    return html_response(f"<title>{request.path}</title>{text}{MENU}</html>", status=200 if found else 404)


def on_pages(answer):
    return lambda request: (
        healthy(request) if request.path == "/robots.txt" else answer(request) if callable(answer) else answer
    )


async def cut_off(request):
    await request.write(healthy(request).encode()[:300])


def built(crawl, **settings):
    return Graph.open(crawl.workspace, build(crawl.workspace, settings=BuildSettings(**settings)).name)


def missed(crawl):
    return {fact.name: fact.count for fact in status(crawl.workspace, "missed").read(0, 99)}


def next_second():
    time.sleep(1 - time.time() % 1)


@pytest.fixture
def site(web, crawl):
    web.route("a.test", healthy)
    crawl(f"{A}/")


def notice(html, **options):
    return html_response(html, headers={"Last-Modified": MODIFIED}, **options)


REFUSALS = {
    "status 999": on_pages(Response(status=999)),
    "403": Response(status=403),
    "451": Response(status=451),
    "a script's warning": lambda request: notice(f"<b>Warning</b>: mysqli() in /www{request.path} on line 3"),
    "a suspended account": Response(status=302, headers={"Location": "/cgi-sys/suspendedpage.cgi"}),
    "503": Response(status=503),
    "no answer": lambda request: None,
    "a bare page": notice("<h1>Back soon</h1>"),
    "a page with the site's menu": notice(f"<h1>Back soon</h1>{MENU}"),
    "a notice that differs each time": lambda request: notice(f"ปิดปรับปรุง {request.url}"),
    "a challenge": lambda request: notice(f"<title>Just a moment...</title>{request.url}", status=202),
    "a redirect": lambda request: (
        notice("Back soon")
        if request.path == "/soon"
        else Response(status=302, headers={"Location": "/soon"})
    ),
}


@pytest.mark.parametrize("fault", REFUSALS)
def test_pages_stand_for_one_bad_round_and_lapse_in_the_second(web, crawl, site, fault):
    web.route("a.test", REFUSALS[fault])
    assert crawl(refresh=True).missed == len(PATHS) and missed(crawl) == {"a.test": len(PATHS)}
    assert built(crawl).num_edges == EDGES
    assert page(crawl.workspace, f"{A}/3").read(0, 1)[0].content.startswith(b"<title>/3")

    web.links("http://b.test/", f"{A}/1")
    assert crawl("http://b.test/", refresh=True).lapsed == len(PATHS)
    assert built(crawl).num_edges == 1

    web.route("a.test", healthy)
    assert crawl(refresh=True).missed == 0
    assert built(crawl).num_edges == EDGES + 1
    assert {request.path for request in web.log if "If-Modified-Since" in request.headers} <= {"/soon"}


def test_a_cut_body_never_replaces_a_whole_page(web, crawl, site):
    web.route("a.test", on_pages(cut_off))
    for _ in range(2):
        crawl(refresh=True)
    assert built(crawl).num_edges == EDGES
    assert page(crawl.workspace, f"{A}/3").read(0, 1)[0].content.endswith(b"</html>")


def test_misses_must_be_in_a_row(web, crawl, site):
    for handler in Response(status=403), healthy, Response(status=403):
        web.route("a.test", handler)
        crawl(refresh=True)
    assert built(crawl).num_edges == EDGES


def test_two_pages_may_change_alike(web, crawl, site):
    for path in "/1", "/2":
        web.page(A + path, "<title>Withdrawn</title>")
    assert crawl(refresh=True).missed == 0
    assert built(crawl).num_edges == EDGES - 14


def test_a_site_that_drops_one_spelling_is_found_under_the_other(web, crawl):
    links = "".join(f'<a href="//{www}a.test/{n}">x</a>' for n in ("", 1, 2, 3) for www in ("", "www."))
    web.route("*a.test", lambda request: html_response(f"<title>{request.path}</title>{links}"))
    assert crawl(f"{A}/", concurrency=1).skipped
    web.route("a.test", Response(status=503))
    for _ in range(2):
        crawl(refresh=True)
    assert built(crawl).num_edges == 12


def test_a_verdict_outlives_the_database(web, crawl, site):
    web.route("a.test", REFUSALS["a bare page"])
    crawl(refresh=True)
    database.path_in(crawl.workspace).unlink()
    web.route("a.test", healthy)
    assert crawl(refresh=True).unchanged == len(PATHS)
    assert not any("If-Modified-Since" in request.headers for request in web.log)


def test_a_round_without_its_proxy_is_not_done_and_costs_no_page(web, crawl, site):
    web.go_away()
    for _ in range(2):
        progress = crawl(refresh=True, max_outage=0)
        assert (progress.new_pages, progress.missed) == (0, 0)
    [row] = stats(graph := built(crawl)).read(0, 1)
    assert graph.num_edges == EDGES and row.ending in ("incomplete", "offline")
    web.listen("127.0.0.1")
    progress = crawl()
    assert (progress.new_pages, progress.unreached) == (len(PATHS), 0)


def test_a_site_that_was_down_is_visited_by_the_next_run(web, crawl, site):
    web.route("a.test", Response(status=503))
    assert crawl(refresh=True).unreached == len(PATHS)
    assert "not complete" in status(crawl.workspace, "crawl").read(0, 1)[0].detail
    crawl()  # Another try in the same round is no second miss.
    assert built(crawl).num_edges == EDGES
    web.route("a.test", healthy)
    progress = crawl()
    assert (progress.new_pages, progress.unreached, progress.missed) == (len(PATHS), 0, 0)


def test_rounds_within_a_budget_go_on_with_the_longest_unvisited(web, crawl):
    sizes = {"a.test": 70, "b.test": 20, "c.test": 10}
    web.route("*", html_response(""))
    for host, size in sizes.items():
        web.links(f"http://{host}/", *(f"/{n}" for n in range(1, size)))
    crawl(*(f"http://{host}/" for host in sizes))
    rounds = []
    for _ in range(3):
        web.log.clear()
        assert crawl(refresh=True, max_pages=40).ended == "budget"
        rounds.append(set(web.requested()))
    assert list(map(len, rounds)) == [40] * 3
    assert len(rounds[0] | rounds[1]) == 80 and len(set.union(*rounds)) == 100 and not rounds[1] & rounds[2]


def test_a_page_that_is_now_forbidden_gives_no_links_until_it_is_allowed(web, crawl, site):
    before = built(crawl)
    web.robots("a.test", "User-agent: *\nDisallow: /3")
    crawl(refresh=True)
    after = built(crawl)
    assert (after.num_edges, after.node(after.id(f"{A}/3")).fetched) == (EDGES - 7, False)
    assert [(row.url, row.change) for row in diff(before, after, "pages_lost").read(0, 9)] == [
        (f"{A}/3", "blocked")
    ]
    web.robots("a.test", "")
    crawl(refresh=True)
    assert built(crawl).num_edges == EDGES


@pytest.mark.parametrize("days", [365, 0.5])  # Half a day is not plainly in the future.
def test_a_crawl_whose_clock_was_ahead_is_replaced(web, crawl, site, days):
    captures = [record.capture for record in repository.records(crawl.file("a.test"))]
    for capture in captures:
        capture.date += int(days * 24 * 3600)
    write(crawl.file("a.test"), captures)
    database.path_in(crawl.workspace).unlink()
    web.page(f"{A}/3", "<title>New</title>")
    crawl(refresh=True)
    graph = built(crawl)
    assert graph.node(graph.id(f"{A}/3")).title == "New"
    assert page(crawl.workspace, f"{A}/3").read(0, 1)[0].content == b"<title>New</title>"
    assert graph.manifest.provenance.last_confirmed <= graph.manifest.created


def test_an_unchanged_page_costs_a_few_bytes_and_is_confirmed(web, crawl, site):
    first, size = built(crawl), crawl.file("a.test").stat().st_size
    next_second()
    since = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time()))
    for _ in range(3):
        assert crawl(refresh=True, exclude=("/7",)).unchanged == len(PATHS) - 1
    assert crawl.file("a.test").stat().st_size < size * 1.15
    graph = built(crawl)
    dates = {link.url: link.confirmed for link in graph.backlink_rows(graph.id(A))}
    assert dates[f"{A}/7"] == first.node(first.id(f"{A}/7")).confirmed < since <= dates[f"{A}/1"]
    assert graph.outlink_rows(graph.id(f"{A}/1"))[0].confirmed == dates[f"{A}/1"]
    assert diff(first, graph).read(0, 1)[0].revisited == len(PATHS) - 1
    period = built(crawl, since=since)
    assert (period.num_edges, period.manifest.dropped["earlier_captures"]) == (EDGES - 7, 1)


def test_a_snapshot_says_how_it_was_made_and_no_seed_is_lost(web, crawl):
    web.route("a.test", healthy)
    web.route("down.test", lambda request: None)
    crawl(f"{A}/", "http://down.test/start", scope="seeds", max_pages=3)
    [row] = stats(built(crawl)).read(0, 1)
    assert (row.seeds, row.seeds_fetched, row.scope, row.ending, row.rounds) == (2, 1, "seeds", "budget", 0)
    assert row.crawled_with == [row.release] and row.crawl_began <= row.first_confirmed <= row.last_confirmed

    database.path_in(crawl.workspace).unlink()
    web.route("down.test", html_response("<title>Up</title>"))
    crawl(refresh=True)
    [row] = stats(built(crawl)).read(0, 1)
    assert (row.seeds_fetched, row.ending, row.rounds) == (2, "finished", 1)


@pytest.mark.parametrize("seed", [3, 4])
def test_a_changing_web_follows_the_model(tmp_path, seed):
    months = list(simulate(tmp_path, sites=12, pages=10, rounds=7, seed=seed))
    assert [(month.wrong_edges, month.wrong_changes) for month in months] == [(0, 0)] * 8
    assert sum(month.changed_edges for month in months[1:]) > 100
