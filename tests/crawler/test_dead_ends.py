"""A crawl that did not get in says so, and counts each URL as what it is."""

import pytest

from api.monitoring.why import why
from tests.support.web import Response, html_response

A = "http://a.test"
SHELL = (
    "<div id=app></div><script src=/app.js></script>"
    '<noscript><a href="https://enable-javascript.com/">Turn it on</a></noscript>'
)
CHALLENGE = (
    "<title>Just a moment...</title><meta http-equiv=refresh content='0;url=/?__cf_chl_tk=1'>"
    "<script>window._cf_chl_opt = {}</script>"
)
DEAD_ENDS = {
    "script_shell": html_response(SHELL),
    "no_links": html_response("<img src=welcome.jpg><a href=/>หน้าแรก</a>"),
    "parked_domain": html_response("<title>a.test</title>This domain is for sale. <a href=/ads>Hotels</a>"),
    "server_default": html_response("<title>Welcome to nginx!</title><a href=http://nginx.org/>nginx</a>"),
    "asks_not_to_be_followed": html_response("<meta name=robots content=nofollow><a href=/1>"),
}


@pytest.mark.parametrize("cause", DEAD_ENDS)
def test_a_seed_that_leads_nowhere_is_a_dead_end(web, crawl, cause):
    web.redirect(A, "/th/", status=302)
    web.route(f"{A}/th/", DEAD_ENDS[cause])
    crawl(f"{A}/", scope="seeds")
    [seed] = crawl.seeds()
    assert (seed.outcome, seed.reason, seed.end) == ("dead end", cause, f"{A}/th/")
    assert web.requested() == [f"{A}/", f"{A}/th/"]


def test_a_seed_does_not_move_to_a_domain_seller(web, crawl):
    web.redirect(A, "http://www.hugedomains.com/domain_profile.cfm?d=a.test", status=302)
    crawl(f"{A}/")
    assert ([seed.reason for seed in crawl.seeds()], web.requested()) == (["parked_domain"], [f"{A}/"])


@pytest.mark.parametrize("status", [200, 202, 403, 503])
@pytest.mark.parametrize("everywhere", [False, True])
def test_a_challenge_is_named_and_never_attempted(web, crawl, status, everywhere):
    web.route(
        "a.test" if everywhere else A, html_response(CHALLENGE, status=status, headers={"Set-Cookie": "a=1"})
    )
    progress = crawl(f"{A}/")
    assert [(seed.outcome, seed.reason) for seed in crawl.seeds()] == [("dead end", "challenge")]
    assert {request.url for request in web.log} <= {f"{A}/", f"{A}/robots.txt"} and len(web.requested()) <= 1
    assert progress.new_pages == progress.new_errors


@pytest.mark.parametrize(
    "html",
    [
        "<script src=/_Incapsula_Resource?x></script>" + "".join(f"<a href=/{n}>ข่าว</a>" for n in range(9)),
        "<title>News</title>" + "ข่าว " * 100 + "Why this domain is for sale <a href=/1>more</a>",
        "<script src=/_Incapsula_Resource?SWJIYLWA=1></script><a href=/1>เข้า</a>",
        "<script src=/app.js></script><a href=/1>ข่าว</a>",
        "<a href=http://b.test/>Our page is elsewhere</a>",
    ],
)
def test_a_real_page_is_no_dead_end(web, crawl, html):
    web.page(A, html)
    web.page(f"{A}/1", "ข่าว")
    crawl(f"{A}/", scope="seeds")
    assert [seed.outcome for seed in crawl.seeds()] == ["fetched"]


@pytest.mark.parametrize(("listed", "outcome"), [("ข่าว", "fetched"), (SHELL, "dead end")])
def test_a_sitemap_is_a_way_in_if_its_pages_are_real(web, crawl, listed, outcome):
    web.page(A, SHELL)
    web.route(f"{A}/sitemap.xml", Response(f"{A}/1".encode()))
    web.page(f"{A}/1", listed)
    crawl(f"{A}/", scope="seeds")
    assert [seed.outcome for seed in crawl.seeds()] == [outcome]


def test_the_summary_and_status_tell_what_happened(web, yongyai):
    web.page(A, SHELL)
    web.links("http://b.test/", "/moved", "/gone", "/lost", "/secret")
    web.redirect("http://b.test/moved", "/")
    web.robots("b.test", "User-agent: *\nDisallow: /secret")
    options = "--proxy", web.proxy, "--delay", 0, "--scope", "seeds", "--no-build"
    said = yongyai("crawl", A, "http://b.test/", *options).stdout
    assert "Fetched 2 pages in" in said and "met 1 redirect and 2 errors" in said
    assert "Failed: HTTP 404: 2.\nSkipped: disallowed by robots.txt: 1.\n" in said
    dead_end = "dead end: a page that only a script draws; yongyai runs no scripts"
    assert f"{A}/ is a {dead_end}" in said
    rows = yongyai.json("status")["rows"]
    assert [row["name"] for row in rows if row["detail"].startswith(dead_end)] == [f"{A}/"]
    assert {row["name"]: row["count"] for row in rows if row["name"] in ("pages", "errors")} == {
        "pages": 3,
        "errors": 2,
    }


@pytest.mark.parametrize(
    ("inside", "cause"),
    [
        (Response(status=404), "status:404"),
        (html_response(SHELL), "script_shell"),
        (Response(b"GIF89a", headers={"Content-Type": "image/gif"}), "not_html"),
        (Response(status=302, headers={"Location": "/"}), "leads_back"),
    ],
)
def test_an_intro_page_whose_way_in_fails_is_a_dead_end(web, crawl, inside, cause):
    web.links(f"{A}/", "/enter")
    web.route(f"{A}/enter", inside)
    crawl(f"{A}/")
    [row] = why(crawl.workspace, "a.test").read(0, 1)
    assert (row.outcome, row.code) == ("dead end", f"no_way_in:{cause}")


def test_a_link_to_a_picture_does_not_keep_the_sitemap_from_being_read(web, crawl):
    web.links(f"{A}/", "/king.jpg")
    web.route(f"{A}/sitemap.xml", Response(f"{A}/1".encode()))
    web.page(f"{A}/1", "ข่าว")
    crawl(f"{A}/")
    assert (f"{A}/1" in web.requested(), [seed.outcome for seed in crawl.seeds()]) == (True, ["fetched"])


def test_a_seed_is_no_dead_end_while_its_way_in_is_queued_or_left_out(web, crawl):
    web.page(A, SHELL)
    crawl(f"{A}/", max_pages=1)
    web.links("http://b.test/", "/1")
    assert [seed.outcome for seed in crawl.seeds()] == ["queued"]
    crawl("http://b.test/", max_depth=0)
    assert [seed.outcome for seed in crawl.seeds()] == ["dead end", "fetched"]
