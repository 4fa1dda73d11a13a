"""Ways into a site other than a plain link."""

import pytest

from crawler.parse.page import parse
from crawler.seeds.lists import read_seeds
from tests.crawler.test_page import HOST, capture
from tests.support.sites import static_sites
from tests.support.web import Response, html_response, links_response

A = "http://a.test"
MENU = '<option value="">Choose<option value="/m1">One<option value="/m2" disabled>Two</select>'


def links(html, *headers, **options):
    return {
        url.removeprefix(HOST): anchor
        for url, anchor in parse(capture(html, *headers, **options)).links.items()
    }


@pytest.mark.parametrize(
    "script",
    [
        'window.location.replace("/to")',
        "location='/to';",
        "<!--\n top.location.href = '/to' \n//-->",
        'document.location.assign("\\/\\u0074o")',
        "parent.frames['main'].location = `/to`",
        "setTimeout(\"location.href='/to'\", 3000)",
        "setTimeout(function () { self.location = location.origin + '/to' }, 10)",
        "location = 'http://' + location.host + '/to'",
        "var next = '/to';\nwindow.location = next",
        "function go(how, url) { window.open(url, how) }\ngo('_top', '/to')",
        "document.write('<a href=\"/to\"></a>')",
        "var quote = /\"/;\nlocation.href = '/to'",
    ],
)
def test_a_script_that_plainly_navigates_gives_a_link(script):
    assert links(f"<script>{script}</script>") == {"/to": ""}


@pytest.mark.parametrize(
    "script",
    [
        'var type = "text/html", api = "/api/v1/"; fetch("/api/x"); xhr.open("GET", "/y")',
        'location = "/s?q=" + q',
        'location = "http://m." + location.host + "/"',
        'location.href = "/s?q="\n  + q',
        "// location = '/old'\n/* location.href = '/older' */",
        'var location = "Bangkok", a = 1; user.location = "Korat"; x = {location: "Nan"}',
        'if (location == "/a" || location.href === "/b") {}',
        "help = \"write location.href='/example'\"",
        'user.location.replace("a", "b")',
        "location = `/item/${id}`",
        'var url = "/s?q="; url += q; location = url',
        'function go(id) { id = "/item/" + id; location = id }\ngo("7")',
        'location.href = "#top"; window.open("", "popup")',
    ],
)
def test_a_script_that_does_not_gives_none(script):
    assert links(f"<script>{script}</script>") == {}


@pytest.mark.parametrize(
    ("html", "found"),
    [
        ("<button onclick=\"location.href='/to'\">เข้า</button>", {"/to": "เข้า"}),
        ("<input type=button value=Enter onClick=\"window.open('/to','w')\">", {"/to": "Enter"}),
        ("<a href=\"javascript:MM_openBrWindow('/to','','width=9')\">Map</a>", {"/to": "Map"}),
        ("<body onload=\"location='/to'\">Wait", {"/to": ""}),
        ("<form action=/to><input type=submit value=Enter></form>", {"/to": "Enter"}),
        ("<form action=/s><input name=q><input type=submit></form>", {}),
        ("<form action=/s method=post><button>Send</button></form>", {}),
        (f'<select onchange="location = this.options[this.selectedIndex].value;">{MENU}', {"/m1": "One"}),
        (f"<select onchange=\"MM_jumpMenu('parent',this,0)\">{MENU}", {"/m1": "One"}),
        (
            f"<script>function go(s) {{ location = s.value }}</script><select onchange=go(this)>{MENU}",
            {"/m1": "One"},
        ),
        (
            f"<script>function go(u) {{ location = u }}</script><select onchange=go(this.value)>{MENU}",
            {"/m1": "One"},
        ),
        (
            "<select id=cat><option value=-1>All<option value=3>News</select><script>var d = "
            'document.getElementById("cat"); '
            'd.onchange = function () { location.href = "/?cat=" + d.value }</script>',
            {"/?cat=3": "News"},
        ),
        (f"<select onchange=update(this.value)>{MENU}<script>location.reload</script>", {}),
        ("<script type=text/template>location = '/to'</script>", {}),
        ('<noscript><iframe src="/ns.html"/></noscript><a href=/to>on</a>', {"/to": "on"}),
        ("<svg><a xlink:href=/to><text>on</text></a></svg>", {"/to": "on"}),
    ],
)
def test_handlers_menus_and_buttons(html, found):
    assert links(html) == found


def test_xhtml_may_close_any_element_in_its_tag():
    html = '<html><head><title/><script src="a.js"/></head><body><a href="/to">on</a></body></html>'
    assert links(html, content_type="application/xhtml+xml") == {"/to": "on"}


def test_a_base_escapes_its_query_in_the_charset_of_its_page():
    html = '<base href="/?q=ข่าว"><a href="#top">'.encode("cp874")
    assert links(html, content_type="text/html; charset=windows-874") == {"/?q=%A2%E8%D2%C7": ""}


@pytest.mark.parametrize(
    ("types", "body", "is_html"),
    [
        (["text/plain", "text/html"], "x<a href=/to>", True),
        (["text/html", "text/plain"], "<a href=/to>", False),
        (["text/html", "*/*", "nonsense"], "x<a href=/to>", True),
        (["html"], " <a href=/to>", True),
        (["html"], "plain text <a href=/to>", False),
        (["unknown/unknown"], "<!-- x --><a href=/to>", True),
    ],
)
def test_the_last_valid_type_counts_and_without_one_the_body_decides(types, body, is_html):
    first, *others = types
    assert bool(links(body, *(f"Content-Type: {each}" for each in others), content_type=first)) == is_html


@pytest.mark.parametrize(
    "front",
    [
        html_response('<script>window.location.replace("http://new.test/")</script>'),
        html_response("Moved", headers={"Refresh": "0;url=http://new.test/"}),
        Response(b"Moved", headers={"Refresh": "0;url=http://new.test/", "Content-Type": "text/plain"}),
    ],
)
def test_a_seed_moves_where_a_browser_is_sent(web, crawl, front):
    web.route(A, front)
    web.links("http://new.test/", "/1")
    crawl(f"{A}/", scope="seeds")
    assert web.requested() == [f"{A}/", "http://new.test/", "http://new.test/1"]


@pytest.mark.parametrize(
    "aside",
    [
        "<noscript><meta http-equiv=refresh content='0;url=http://new.test/'></noscript>",
        "<meta http-equiv=refresh content='900;url=http://new.test/'>",
        "<script>if (isOld) location = 'http://new.test/'</script>",
    ],
)
def test_a_seed_does_not_move_where_a_browser_is_not_sent(web, crawl, aside):
    web.page(A, f"{aside}<a href=/1>ข่าว</a>")
    crawl(f"{A}/", scope="seeds")
    assert web.requested() == [f"{A}/", f"{A}/1"]


def gated(web, sets_cookie):
    """Every page sends a visitor without the cookie to an intro page."""
    cookie = {"Set-Cookie": "seen=1; Path=/"}

    def page(request):
        if "seen=1" in request.headers.get("Cookie", ""):
            return links_response("/", "/1", "/2")
        return Response(
            status=302, headers={"Location": "/intro"} | (cookie if sets_cookie == "redirect" else {})
        )

    for path in "/", "/1", "/2":
        web.route(A + path, page)
    onward = "/enter" if sets_cookie == "button" else "/"
    web.page(f"{A}/intro", f'<a href="{onward}">เข้า</a>', headers=cookie if sets_cookie == "intro" else {})
    web.route(f"{A}/enter", Response(status=302, headers={"Location": "/"} | cookie))


@pytest.mark.parametrize("sets_cookie", ["intro", "redirect", "button"])
def test_a_cookie_gate_with_an_intro_page_is_passed(web, crawl, sets_cookie):
    gated(web, sets_cookie)
    progress = crawl(f"{A}/")
    assert [crawl.captures()[A + path].status for path in ("/", "/1", "/2")] == [200] * 3
    assert web.requested().count(f"{A}/") == 2
    assert progress.new_pages == progress.pages


@pytest.mark.parametrize("again", [{}, {"refresh": True}])
def test_a_later_run_passes_the_gate_again(web, crawl, again):
    gated(web, "intro")
    crawl(f"{A}/", max_pages=3)
    crawl(**again)
    assert [crawl.captures()[A + path].status for path in ("/", "/1", "/2")] == [200] * 3


@pytest.mark.parametrize("sets_cookie", ["intro", "redirect", "button"])
@pytest.mark.parametrize("answers", [1, 2, 3])
def test_a_crawl_that_stops_inside_a_gate_passes_it_on_resuming(web, crawl, sets_cookie, answers):
    gated(web, sets_cookie)
    crawl(f"{A}/", max_pages=answers)
    crawl()
    assert [crawl.captures()[A + path].status for path in ("/", "/1", "/2")] == [200] * 3


def test_a_page_that_sets_a_cookie_and_reloads_is_asked_for_again(web, crawl):
    gate = html_response("<meta http-equiv=refresh content=0>", headers={"Set-Cookie": "seen=1"})
    web.route(A, lambda request: links_response("/1") if "Cookie" in request.headers else gate)
    crawl(f"{A}/")
    assert web.requested() == [f"{A}/", f"{A}/", f"{A}/1"]


def test_a_bare_seed_goes_on_from_a_placeholder(web, crawl):
    web.page(A, "<title>Welcome to nginx!</title>")
    web.links("http://www.a.test/", "/1")
    web.page("http://www.a.test/1", "ข่าว")
    crawl(*read_seeds(["a.test"]).urls)
    assert [(seed.outcome, seed.end) for seed in crawl.seeds()] == [("fetched", "http://www.a.test/")]


def test_an_intro_page_at_the_home_address_is_asked_for_again(web, crawl):
    intro = html_response('<a href="/">เข้า</a>', headers={"Set-Cookie": "seen=1"})
    web.route(A, lambda request: links_response("/1") if "Cookie" in request.headers else intro)
    crawl(f"{A}/")
    assert web.requested() == [f"{A}/", f"{A}/", f"{A}/1"]


def test_the_usual_sitemap_is_read_only_where_the_home_page_leads_nowhere(web, crawl):
    for host in "a.test", "b.test":
        web.route(f"http://{host}/sitemap.xml", Response(f"<urlset><loc>http://{host}/hidden</loc>".encode()))
    web.page(A, "Welcome")
    web.links("http://b.test/", "/1")
    crawl(f"{A}/", "http://b.test/")
    assert sorted(web.requested()) == [f"{A}/", f"{A}/hidden", "http://b.test/", "http://b.test/1"]


@pytest.mark.parametrize(
    "answer",
    [
        Response(status=404),
        Response(status=500),
        Response(status=302, headers={"Location": "/oops"}),
        html_response("<html><link rel=stylesheet href=/s.css><a href=/oops>Not found</a>"),
    ],
)
def test_a_wrong_guess_at_a_sitemap_costs_one_request_and_gives_no_page(web, crawl, answer):
    web.page(A, "Welcome")
    web.route(f"{A}/sitemap.xml", answer)
    progress = crawl(f"{A}/")
    assert [request.path for request in web.log] == ["/robots.txt", "/", "/sitemap.xml"]
    assert (progress.pages, progress.counts) == (1, {})


@pytest.mark.parametrize("wrong", [Response(status=502), Response(status=404), None])
@pytest.mark.parametrize(("typed", "right"), [("a.test", "www.a.test"), ("www.a.test", "a.test")])
def test_a_bare_seed_is_tried_with_and_without_www(web, crawl, typed, right, wrong):
    web.route(typed, lambda request: wrong)
    web.links(f"http://{right}/", "/1")
    web.page(f"http://{right}/1", "ข่าว")
    progress = crawl(*read_seeds([typed]).urls, scope="seeds")
    assert web.requested()[-2:] == [f"http://{right}/", f"http://{right}/1"]
    assert progress.parked == {}
    [seed] = crawl.seeds()
    assert (seed.seed, seed.outcome, seed.end) == (f"http://{typed}/", "fetched", f"http://{right}/")


def test_a_seed_with_a_scheme_is_taken_at_its_word(web, crawl):
    web.links("http://www.a.test/", "/1")
    crawl(*read_seeds([A]).urls)
    assert {request.host for request in web.log} == {"a.test"}


def test_a_bare_seed_that_fails_in_every_spelling_is_reported_once(web, crawl):
    web.route("*", Response(status=502))
    assert crawl(*read_seeds(["a.test"]).urls).parked == {"robots.txt: HTTP 502": 1}
    assert [(seed.seed, seed.outcome) for seed in crawl.seeds()] == [(f"{A}/", "parked")]


@pytest.mark.parametrize(
    ("text", "seeds"),
    [
        (
            "http://a.test/wiki/อบต.\nsee http://b.test/x.\n",
            [f"{A}/wiki/%E0%B8%AD%E0%B8%9A%E0%B8%95.", "http://b.test/x"],
        ),
        (
            '<!DOCTYPE html PUBLIC "x" "http://www.w3.org/x.dtd"><img src="http://b.test/i.png">c.test\n'
            '<a href="http://a.test/?a=1&amp;b=2">http://d.test/</a><a href="/relative">',
            [f"{A}/?a=1&b=2"],
        ),
    ],
)
def test_seed_lists(tmp_path, text, seeds):
    (tmp_path / "seeds").write_text(text)
    assert read_seeds([str(tmp_path / "seeds")]).urls == seeds


@pytest.mark.parametrize(
    "link",
    [
        "/{page}?x=1&sid={id}",
        "/{page}?s={id}&x=1",
        "/{page}?osCsid={id}&x=1",
        "/{page}?PHPSESSID={id};x=1",
        "/{page}?x=1&CFID=12&CFTOKEN={id}",
        "/{page};sessionid={id}?x=1",
        "/(S({id:.24}))/{page}?x=1",
    ],
)
def test_a_new_session_id_in_every_link_makes_no_new_page(web, crawl, link):
    web.route(
        "a.test", lambda _: links_response(*(link.format(page=n, id=f"{len(web.log):032x}") for n in "12"))
    )
    crawl(f"{A}/")
    assert web.requested() == [f"{A}/", f"{A}/1?x=1", f"{A}/2?x=1"]


def test_a_server_that_insists_on_its_session_folder_gets_it(web, crawl):
    folder = "/(S(" + "a1" * 12 + "))"

    def answer(request):
        if request.path.startswith(folder):
            return links_response("1", "2")
        return Response(status=302, headers={"Location": folder + request.path})

    web.route("a.test", answer)
    web.robots("a.test", "")
    crawl(f"{A}/")
    assert {url: each.status for url, each in crawl.captures().items()} == {
        f"{A}/{n}": 200 for n in ("", "1", "2")
    }
    assert len(web.log) == 5


def test_a_redirect_to_other_escapes_is_followed_as_it_is_written(web, crawl):
    web.redirect(f"{A}/%E0%B8%82", "/%e0%b8%82")
    web.links(f"{A}/%e0%b8%82", "/1")
    progress = crawl(f"{A}/%E0%B8%82")
    assert web.requested() == [f"{A}/%E0%B8%82", f"{A}/%e0%b8%82", f"{A}/1"]
    assert (crawl.captures()[f"{A}/%E0%B8%82"].status, progress.pages, progress.new_redirects) == (200, 2, 0)


@pytest.mark.parametrize(
    "grow",
    [
        lambda query: "from=" + query.replace("%", "%25").replace("=", "%3D"),
        lambda query: query.replace("%", "%25"),
        lambda query: query.replace("&", "&amp;"),
        lambda query: f"{query}&page={len(query)}",
    ],
)
def test_a_query_that_grows_at_each_step_is_stopped(web, crawl, grow):
    web.route("a.test", lambda request: links_response("?" + grow(request.url.partition("?")[2])))
    assert list(crawl(f"{A}/list?q=%A1&n=1").skipped) == ["trap: a query that grows at each step"]
    assert len(web.log) <= 10


def test_a_real_site_whose_pages_are_behind_buttons(web, crawl, thai_sites):
    web.route("*", static_sites(thai_sites))
    crawl(*read_seeds(["http://kamon2548.github.io/webproject/แอ่วกั๋นเต๊อะ.html"]).urls, scope="seeds")
    assert sum(each.ok for each in crawl.captures().values()) == 25
