"""The crawler stops fetching what has proved to be the same page, and loses no other."""

from urllib.parse import parse_qsl, urlsplit

import pytest

from api.monitoring.page import page
from api.monitoring.why import why
from benchmarks.aliased_web import AliasedWeb
from benchmarks.aliases import score
from graphbuild import Graph
from graphbuild.build import build
from tests.support.crawling import Crawler
from tests.support.sites import static_sites
from tests.support.web import Response, html_response

A = "http://a.test"
ORIGINS = [f"{scheme}://{www}" for scheme in ("http", "https") for www in ("", "www.")]


def titled(title, *hrefs):
    return html_response(f"<title>{title}</title>" + "".join(f'<a href="{href}">x</a>' for href in hrefs))


def query_of(request):
    return dict(parse_qsl(urlsplit(request.url).query))


def built(crawl):
    build(crawl.workspace)
    return Graph.open(crawl.workspace)


@pytest.mark.parametrize("per_host", [1, 8])
def test_a_site_under_twenty_spellings_takes_few_requests(web, crawl, per_host):
    spellings = [f"{origin}a.test/{path}" for origin in ORIGINS for path in ("", "index.html", "a", "b", "c")]
    web.serve_https()
    web.route("*", lambda request: titled(request.path.removesuffix("index.html"), *spellings))
    crawl(f"{A}/", per_host=per_host)
    assert len(web.requested()) <= 8 and built(crawl).num_nodes == 4
    [row] = why(crawl.workspace, "https://www.a.test/c").read(0, 1)
    assert (row.outcome, row.code, row.same_as[-8:]) == ("skipped", "same_page", "a.test/c")
    assert page(crawl.workspace, "https://www.a.test/c").read(0, 1)[0].url == row.same_as
    assert why(crawl.workspace, "a.test/c/index.php").read(0, 1)[0].advice == f"did you mean {row.same_as}"
    assert crawl().new_pages == 0


def test_deep_pages_teach_too(web, crawl):
    web.route("*", lambda request: titled(request.path))
    web.route(A, titled("home", "/1"))
    web.route(f"{A}/1", titled("1", *(f"http://{www}a.test/x{n}" for n in range(30) for www in ("", "www."))))
    crawl(f"{A}/", concurrency=1)
    assert len(web.requested()) < 40 and built(crawl).num_nodes == 32


def test_a_splash_page_does_not_hide_the_site(web, crawl):
    web.route("*", titled("folder"))
    web.route(A, titled("splash", "/d/", "/d/index.php", "/index.php"))
    web.route(f"{A}/index.php", titled("site", "/inside"))
    crawl(f"{A}/", concurrency=1)
    assert f"{A}/inside" in web.requested()


def test_nor_does_one_in_a_folder(web, crawl):
    web.route("*", titled("folder"))
    web.route(A, titled("home", "/d/", "/d/index.php", "/b/"))
    web.route(f"{A}/b/", titled("splash", "index.php"))
    web.route(f"{A}/b/index.php", titled("site", "/inside"))
    crawl(f"{A}/", concurrency=1)
    assert f"{A}/inside" in web.requested()


@pytest.mark.parametrize("parameter", ["lang=en", "page=2"])
def test_pages_with_one_version_do_not_hide_those_with_two(web, crawl, parameter):
    web.route("*", lambda request: titled(request.path))
    web.route(A, titled("home", *(f"/{n}{query}" for n in range(9) for query in ("", f"?{parameter}"))))
    web.route(f"{A}/8?{parameter}", titled("another"))
    crawl(f"{A}/", concurrency=1)
    assert built(crawl).num_nodes == 11


@pytest.mark.parametrize("address", ["/?id={}&from={}", "/post/{}?from={}"])
def test_an_idle_parameter_is_no_longer_fetched(web, crawl, address):
    web.route("*", lambda request: titled(query_of(request).get("id") or request.path))
    web.route(A, titled("home", *(address.format(n, value) for n in range(40) for value in "abc")))
    crawl(f"{A}/")
    assert len(web.requested()) <= 52 and built(crawl).num_nodes == 41
    [row] = why(crawl.workspace, A + address.format(39, "c")).read(0, 1)
    assert (row.code, row.same_as) == ("idle_parameter", A + address.format(39, "a"))


def test_articles_that_begin_with_locked_ones_are_all_fetched(web, crawl):
    for id in range(40):
        web.route(f"{A}/view?id={id}", titled("Members only" if id < 9 else id))
    web.route(A, titled("home", *(f"/view?id={n}" for n in range(40))))
    crawl(f"{A}/")
    assert len(set(web.requested())) == 41 == built(crawl).num_nodes


def test_a_spelling_is_fetched_if_the_other_fails(web, crawl):
    web.route(
        "*", lambda request: titled(request.path, "http://www.a.test/", f"{A}/1", "http://www.a.test/1")
    )
    web.route(f"{A}/1", Response(status=403))
    crawl(f"{A}/", per_host=8)
    graph = built(crawl)
    assert graph.node(graph.id(f"{A}/1")).status == 200


def test_a_refresh_of_changed_pages_keeps_what_was_learnt(web, crawl):
    links = [f"http://{www}a.test/{path}" for path in ("", *"123456") for www in ("", "www.")]
    for month in "มกราคม", "กุมภาพันธ์":
        web.route("*", lambda request, month=month: titled(month + request.path, *links))
        assert crawl(f"{A}/", refresh=month != "มกราคม", concurrency=1).new_pages <= 9
    assert built(crawl).num_nodes == 7


@pytest.mark.parametrize("scope", ["seeds", "thai"])
def test_a_wrapper_costs_no_request_and_a_shortener_one(web, crawl, scope):
    web.links(f"{A}/", "http://www.google.com/url?q=http://a.test/1", "http://bit.ly/x1", "http://bit.ly/")
    web.redirect("http://bit.ly/x1", f"{A}/2")
    web.links("http://bit.ly/", "/pricing")
    crawl(f"{A}/", scope=scope)
    assert sorted(web.requested()) == [f"{A}/", f"{A}/1", f"{A}/2", "http://bit.ly/", "http://bit.ly/x1"]
    graph = built(crawl)
    assert [link.url for link in graph.outlink_rows(graph.id(A))] == ["http://bit.ly/", f"{A}/1", f"{A}/2"]


@pytest.mark.parametrize("seed", range(3))
def test_a_generated_web_gives_back_its_true_graph(web, crawl, seed):
    generated = AliasedWeb(sites=6, articles=20, seed=seed)

    def handler(request):
        status, html, location = generated.answer(request.url)
        return html_response(html, status=status, headers={"Location": location})

    web.serve_https()
    web.route("*", handler)
    crawl(*generated.seeds, scope="seeds", per_host=4)
    result = score(generated, built(crawl))
    assert result.aliases > 2 * result.pages
    assert (result.missing_pages, result.unmerged_aliases, result.false_merges, result.wrong_edges) == (
        0,
        0,
        0,
        0,
    )


def test_real_sites_under_four_spellings_give_the_graph_of_one(web, thai_sites, tmp_path):
    starts = [
        "mebruce.github.io/9-temples_master/",
        "th.periodic-table.io/",
        "kamon2548.github.io/webproject/%E0%B9%81%E0%B8%AD%E0%B9%88%E0%B8%A7%E0%B8%81%E0%B8%B1%E0%B9%8B%E0%B8%99%E0%B9%80%E0%B8%95%E0%B9%8A%E0%B8%AD%E0%B8%B0.html",
        "corazonx01.github.io/FishCategories.github.io/",
        "wevisdemo.github.io/reconstitution/",
        "thanabutj.github.io/lets-vim/",
        "tigersway.github.io/fruits-express/",
        "maxlearn-ku.test/senior_project/leftbar.html",
    ]
    files = static_sites(thai_sites)

    def any_spelling(request):
        host, request.url = request.url, request.url.replace("://www.", "://", 1)
        response = Response(status=404) if request.path == "/robots.txt" else files(request)
        request.url = host
        return response

    def graph_from(origins):
        crawl = Crawler(tmp_path / str(len(origins)), web.proxy)
        web.log.clear()
        crawl(*(origin + start for start in starts for origin in origins), scope="seeds", per_host=4)
        graph = built(crawl)
        names = [graph.url(id).partition("://")[2].removeprefix("www.") for id in range(graph.num_nodes)]
        edges = {(name, names[to]) for id, name in enumerate(names) for to in graph.outlinks(id)}
        return sorted(names), edges, len(web.log)

    web.serve_https()
    web.route("*", any_spelling)
    (names, edges, requests), (all_names, all_edges, all_requests) = (
        graph_from(ORIGINS[:1]),
        graph_from(ORIGINS),
    )
    assert len(edges) > 5000 and (all_names, all_edges) == (names, edges)
    assert all_requests <= 1.3 * requests
