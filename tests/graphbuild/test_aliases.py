"""One page is one node, and two pages are two."""

import random

import pytest

from api.queries.gaps import broken
from api.queries.nodes import node
from crawler.common.errors import NotFoundError
from graphbuild.build import TaskSizes
from tests.graphbuild.records import answer, graph_of, page, redirect

A = "http://a.test"
PASSAGE = "<p>" + "กระทรวงประกาศผลการคัดเลือกโรงเรียนต้นแบบประจำปี " * 3 + "</p>"
DAY = 24 * 3600


def article(url, text="ข่าว", title="T", canonical="", **more):
    head = f'<link rel=canonical href="{canonical}">' if canonical else ""
    return answer(url, body=f"<title>{title}</title>{head}<p>{text}</p>", **more)


def linkers(*targets):
    return [page(f"http://s{n}.test/", (target, f"text {n}")) for n, target in enumerate(targets)]


def urls_on(graph, host="a.test"):
    return [url for id in range(graph.num_nodes) if host in (url := graph.url(id)).split("/")[2]]


def aliases(graph, url):
    return {alias.url: alias.reason for alias in graph.alias_rows(graph.id(url))}


def test_articles_behind_one_path_are_nodes_of_their_own(tmp_path):
    urls = [f"{A}/index.php?option=com_content&id={n}" for n in (1, 2, 999)]
    home = page(f"{A}/", *((url, f"อ่าน {url[-1]}") for url in urls))
    graph = graph_of(
        tmp_path, [home, article(urls[0], title="1"), article(urls[1], title="2"), answer(urls[2], 404)]
    )
    assert [graph.node(graph.id(url)).title for url in urls] == ["1", "2", ""]
    assert [(row.url, row.anchor) for row in broken(graph).read(0, 9)] == [(urls[2], "อ่าน 9")]


def test_the_spellings_of_a_home_page_share_its_links(tmp_path):
    spellings = [
        f"{scheme}://{www}a.test/{name}"
        for scheme in ("http", "https")
        for www in ("", "www.")
        for name in ("", "index.html")
    ]
    graph = graph_of(tmp_path, [*map(article, spellings[:2]), *linkers(*spellings)])
    assert urls_on(graph) == [f"{A}/"]
    [row] = node(graph, spellings[-1]).read(0, 1)
    assert (row.url, row.linking_domains, row.merged, row.num_aliases) == (f"{A}/", 8, 2, 7)
    assert {(alias.url, alias.reason) for alias in row.aliases} == {
        (url, "spelling") for url in spellings[1:]
    }


def test_unfetched_addresses_merge_only_by_scheme_www_and_order(tmp_path):
    same = "http://a.test/?a=1&b=2", "https://www.a.test/?b=2&a=1"
    graph = graph_of(tmp_path, linkers(*same, f"{A}/", f"{A}/index.php", f"{A}/?a=1", f"{A}:8080/"))
    assert graph.id(same[0]) == graph.id(same[1]) and len(urls_on(graph)) == 5


ONE_PAGE = {
    "counters": [
        article(f"{A}/?{query}", f"ข่าว <b>ผู้เข้าชม</b> {n},204 คน {n} views <i id=counter>{n}</i> 10:0{n}:00")
        for n, query in enumerate(["id=1&Itemid=5", "Itemid=5&id=1", "id=1&Itemid=9"], 1)
    ],
    "a changing sidebar": [
        article(url, f"{PASSAGE}<li>ข่าวล่าสุด {url}") for url in (f"{A}/1", "https://a.test/1")
    ],
    "its own address in a link": [
        article(url, f'{PASSAGE}<a href="/login?back={url}">x</a><a href=#top>y</a>')
        for url in (f"{A}/1", f"{A}/1?x=1")
    ],
    "its own query in a link": [
        article(
            f"{A}/?{query}", f"{PASSAGE}<a href='?{query}&print=1'>x</a><a href=?p=1>y</a><a href=?p=2>z</a>"
        )
        for query in ("p=1", "p=1&ref=line")
    ],
    "its own query in every link": [
        article(f"{A}/1{query}", PASSAGE + "".join(f"<a href=/{n}{query}>x</a>" for n in "abc"))
        for query in ("", "?ref=line")
    ],
    "a pager that names its first page": [
        article(f"{A}/l{query}", f"{PASSAGE}<a href=?page=1>1</a><a href=?page=2>2</a>")
        for query in ("", "?page=1")
    ],
    "pictures from any mirror": [article(f"{A}/?x={n}", f"<img src=//{n}.b.test/me.png>") for n in range(3)],
    "counters in markup": [
        article(
            f"{A}/?x={n}",
            f"<dd>ฮิต: {n}</dd><i class='fa fa-eye'></i> 5{n}<p class=counter><b>7</b><b>{n}</b></p>ดู {n} ครั้ง",
        )
        for n in range(3)
    ],
    "escaped marks": [article(f"{A}/Rice_(plant)"), article(f"{A}/Rice_%28plant%29")],
    "relative and absolute links": [
        article(url, f"<a href=/2>x</a><a href={A}/2>y</a>") for url in (f"{A}/1", "https://a.test/1")
    ],
    "a default value": [article(f"{A}/l"), article(f"{A}/l?page=1")],
    "a canonical link": [article(f"{A}/news/1"), article(f"{A}/archive/1", canonical="/news/1")],
    "a canonical link and a notice": [
        article(f"{A}/wiki/New", PASSAGE),
        article(f"{A}/wiki/Old", f"Redirected from Old{PASSAGE}", canonical="https://a.test/wiki/New"),
    ],
    "a canonical page that was not fetched": [article(f"{A}/{n}/1", canonical="/1") for n in "ab"],
    "a refresh to https": [
        answer(f"{A}/", body="<meta http-equiv=refresh content='0;url=https://a.test/'>Moved"),
        article("https://a.test/"),
    ],
    "captures a month apart": [article(f"{A}/", "เก่า"), article("https://a.test/", "ใหม่", date=30 * DAY)],
}
APART = {
    "a splash page": [article(f"{A}/", "<a href=index.php>เข้า</a>"), article(f"{A}/index.php")],
    "a splash page with the site's footer": [
        article(f"{A}/", f"{PASSAGE}<a href=index.php>เข้า</a>"),
        article(f"{A}/index.php", PASSAGE + "".join(f"<a href=//b.test/{n}>x</a>" for n in range(9))),
    ],
    "a splash page with as many links": [
        article(f"{A}/{name}", f"{PASSAGE}<a href=/{to}>{to}</a>")
        for name, to in (("", "index.php"), ("index.php", "1"))
    ],
    "other downloads": [article(f"{A}/doc?id={n}", f"{PASSAGE}<a href=/get?id={n}>x</a>") for n in range(3)],
    "other files": [article(f"{A}/doc?id={n}", f"{PASSAGE}<a href=/get?f=/{n}.pdf>x</a>") for n in range(3)],
    "icons that lead elsewhere": [
        article(f"{A}/l?page={n}", f"{PASSAGE}<a href=?id={n}></a>") for n in range(3)
    ],
    "other counts": [article(f"{A}/?year={n}", f"{PASSAGE}ประชุม {n} ครั้ง") for n in range(3)],
    "other backgrounds": [
        article(f"{A}/?n={n}", f"{PASSAGE}<p style='background:url({n}.jpg)'>") for n in range(3)
    ],
    "other values in a form": [article(f"{A}/?n={n}", f"{PASSAGE}<input value={n}>") for n in range(3)],
    "another site under https": [article(f"{A}/", "โรงเรียน"), article("https://a.test/", "cPanel")],
    "equal bytes": [article(f"{A}/{n}") for n in range(3)],
    "empty pages": [answer(f"{A}/?id={n}") for n in range(3)],
    "script shells": [
        answer(f"{A}/?id={n}", body="<title>App</title><script src=a.js></script>") for n in range(3)
    ],
    "other figures": [article(f"{A}/?year={n}", f"{PASSAGE}ราคา {n} บาท ครั้งที่ {n}") for n in range(3)],
    "other pictures": [article(f"{A}/?photo={n}", f"{PASSAGE}<img src={n}.jpg>") for n in range(3)],
    "other frames": [
        article(f"{A}/?f={n}", f"{PASSAGE}<iframe src=//b.test/v?f={n}></iframe>") for n in range(3)
    ],
    "other links": [article(f"{A}/?page={n}", f"<a href=//b.test/?id={n}>x</a>") for n in range(3)],
    "missing articles": [
        article(f"{A}/?id=1", "1"),
        article(f"{A}/?id=8", "ไม่พบ"),
        article(f"{A}/?id=9", "ไม่พบ"),
    ],
    "a false canonical home page": [
        article(f"{A}/{path}", f"{path}{PASSAGE}", canonical="/") for path in ("", "a", "b")
    ],
    "one title, one footer and a false canonical": [
        article(
            f"{A}/th/{path}", f"{path}{PASSAGE}", canonical="/th/main", headers=[f"X-Yongyai-Depth: {depth}"]
        )
        for depth, path in enumerate(["main", "a", "b"])
    ],
    "a canonical in another domain": [
        article(f"{A}/1", canonical="http://b.test/1"),
        article(f"{A}/2", canonical="http://b.test/1"),
        article("http://b.test/1"),
    ],
    "a listing's second page": [
        article(f"{A}/blog/", f"1{PASSAGE}"),
        article(f"{A}/blog/page/2", f"2{PASSAGE}", canonical="/blog/"),
    ],
}


@pytest.mark.parametrize("case", ONE_PAGE)
def test_one_page_under_several_addresses(tmp_path, case):
    graph = graph_of(tmp_path, ONE_PAGE[case])
    assert len({graph.node_of(capture.url) for capture in ONE_PAGE[case]} - {None}) == 1
    assert graph.manifest.counts.fetched == 1


@pytest.mark.parametrize("case", APART)
def test_pages_that_only_look_like_aliases(tmp_path, case):
    graph = graph_of(tmp_path, APART[case])
    assert graph.manifest.counts.fetched == len(APART[case])


def test_a_node_is_named_and_described_by_its_best_address(tmp_path):
    captures = [
        *ONE_PAGE["captures a month apart"],
        *ONE_PAGE["a canonical link"],
        article(f"{A}/n", canonical="/news/1"),
    ]
    assert urls_on(graph_of(tmp_path, captures)) == [f"{A}/news/1", "https://a.test/"]


def test_a_parameter_that_proved_idle_is_dropped_from_what_was_not_fetched(tmp_path):
    proof = [article(f"{A}/?id={n}{idle}", title=n) for n in range(3) for idle in ("", f"&ref={n}")]
    graph = graph_of(
        tmp_path, [*proof, *linkers(f"{A}/?ref=x&id=1", f"{A}/?id=7&ref=x", f"{A}/?id=7", f"{A}/other?ref=x")]
    )
    assert aliases(graph, f"{A}/?id=1") == {f"{A}/?id=1&ref=1": "parameter", f"{A}/?ref=x&id=1": "parameter"}
    assert urls_on(graph) == [*(f"{A}/?id={n}" for n in (0, 1, 2, 7)), f"{A}/other?ref=x"]
    assert graph.find("https://www.a.test/?ref=new&id=2") == graph.id(f"{A}/?id=2")


def test_a_chain_of_redirects_is_the_page_at_its_end(tmp_path):
    chain = [redirect("http://old.test/", f"{A}/", 302), redirect(f"{A}/", "https://a.test/", 302)]
    chain += [redirect("https://a.test/", "/th/", 302), article("https://a.test/th/")]
    graph = graph_of(tmp_path, [*chain, *linkers("http://old.test/", *[f"{A}/"] * 3, "http://www.a.test/")])
    assert urls_on(graph) == ["https://a.test/th/"] and not urls_on(graph, "old.test")
    for capture in chain:
        id = graph.id(capture.url)
        assert (graph.node(id).linking_domains, len(graph.anchor_rows(id))) == (5, 5)
    assert aliases(graph, A)["http://old.test/"] == "temporary_redirect"
    assert graph.hosts.url(graph.hosts.id("old.test")) == "a.test"


@pytest.mark.parametrize(
    ("target", "status", "pages"),
    [
        ("/login", 302, 30),
        ("/members/enter", 302, 4),
        ("/wp-login.php?to={}", 302, 1),
        ("/member.php?next={}", 302, 2),
        ("/", 301, 4),
        ("/sorry", 301, 10),
    ],
)
def test_a_page_that_stands_in_for_many_gets_none_of_their_links(tmp_path, target, status, pages):
    members = [f"{A}/member/{n}" for n in range(pages)]
    captures = [redirect(url, target.format(url), status) for url in members]
    graph = graph_of(tmp_path, [*captures, article(captures[0].location), *linkers(*members)])
    assert graph.in_degree(graph.id(captures[0].location)) == 0
    assert [graph.in_degree(graph.named(url)) for url in members] == [1] * pages
    assert graph.manifest.dropped["redirects_to_stand_ins"] == pages


def test_an_article_that_many_spellings_lead_to_is_no_stand_in(tmp_path):
    old = [f"{A}/read.php?id=7&from={n}" for n in range(12)]
    graph = graph_of(
        tmp_path, [*(redirect(url, "/news/7") for url in old), article(f"{A}/news/7"), *linkers(*old)]
    )
    assert graph.in_degree(graph.id(f"{A}/news/7")) == 12


def test_a_link_to_a_random_page_credits_none(tmp_path):
    graph = graph_of(
        tmp_path,
        [redirect(f"{A}/Special:Random", "/1", 302), article(f"{A}/1"), *linkers(f"{A}/Special:Random")],
    )
    assert graph.in_degree(graph.id(f"{A}/1")) == 0


def test_a_loop_of_redirects_is_one_node(tmp_path):
    graph = graph_of(
        tmp_path, [redirect(f"{A}/1", "/2"), redirect(f"{A}/2", "/1"), *linkers(f"{A}/1", f"{A}/2")]
    )
    assert [(url, graph.in_degree(graph.id(url))) for url in urls_on(graph)] == [(f"{A}/1", 2)]


def test_wrappers_and_shorteners_lead_to_their_targets(tmp_path):
    detours = {
        "https://www.google.com/url?sa=D&q=http://a.test/": "wrapper",
        "https://l.facebook.com/l.php?u=http%3A%2F%2Fa.test%2F%3Ffbclid%3D1&h=x": "wrapper",
        **{f"http://bit.ly/{n}": "shortener" for n in range(12)},
    }
    shortened = [redirect(url, f"{A}/") for url in detours if "bit.ly" in url]
    graph = graph_of(tmp_path, [*shortened, *linkers(*detours, "http://b.test/share?url=http://a.test/")])
    assert (aliases(graph, A), graph.in_degree(graph.id(A))) == (detours, 14)
    assert graph.find("google.co.th/url?q=http://a.test/") == graph.id(A)


@pytest.mark.parametrize("keep_query", [True, False])
def test_only_real_links_are_edges(tmp_path, keep_query):
    slips = (
        "http://http://office.go.th/",
        "http://www.office",
        "http://www.office.go.th,/",
        "http://office.go/",
    )
    no_pages = (
        "info@a.go.th",
        "http://info@gmail.com",
        "/cdn-cgi/l/email-protection#1a",
        "javascript.void(0)",
        "{{url}}",
        "'+url+'",
    )
    real = "http://intranet/1", "http://office.go.th/", f"{A}/@user", f"{A}/javascript.html", "logo@2x.png"
    graph = graph_of(
        tmp_path, [page(f"{A}/", *slips, *no_pages, *real), page("http://intranet/")], keep_query=keep_query
    )
    assert (graph.num_edges, graph.manifest.dropped["bad_links"]) == (len(real), len(slips))
    assert sorted(map(graph.domains.url, range(graph.domains.num_nodes))) == [
        "a.test",
        "intranet",
        "office.go.th",
    ]


def test_an_anchor_has_a_space_between_its_lines(tmp_path):
    anchors = "บริการ<br>E-Service", "<div>ครั้งที่ 1</div><div>2570</div>", "<b>ข่</b>าว"
    graph = graph_of(tmp_path, [page(f"{A}/", *((f"/{n}", text) for n, text in enumerate(anchors)))])
    assert [link.anchor for link in graph.outlink_rows(0)] == ["บริการ E-Service", "ครั้งที่ 1 2570", "ข่าว"]


def test_any_spelling_finds_a_node_and_an_unknown_page_offers_its_host(tmp_path):
    graph = graph_of(tmp_path, [article("https://www.a.test/news/"), article("https://www.a.test/?a=1&b=2")])
    assert {graph.find(url) for url in ("a.test/news", f"{A}/news/index.php", "WWW.A.TEST/news/#x")} == {1}
    assert graph.find("a.test/?b=2&utm_source=x&a=1") == 0
    with pytest.raises(NotFoundError, match=r"ask about a\.test with --level host"):
        node(graph, "a.test/nothing")


@pytest.mark.fresh_workers
def test_the_same_captures_give_the_same_files_in_any_order_and_any_tasks(tmp_path):
    def on_own_host(number, capture):
        text = (capture.url, capture.body.decode())
        url, body = (each.replace("a.test", f"a{number}.test") for each in text)
        return answer(url, body=body, date=capture.date)

    cases = enumerate([*ONE_PAGE.values(), *APART.values()])
    captures = [on_own_host(number, capture) for number, case in cases for capture in case]
    captures += linkers(*(capture.url.replace("://", "://www.") for capture in captures))
    first = graph_of(tmp_path / "1", captures, workers=1)
    random.Random(0).shuffle(captures)
    second = graph_of(tmp_path / "2", captures, TaskSizes(batch_bytes=1500, partition_weight=2500), workers=2)
    differing = {name for name, file in first.manifest.files.items() if file != second.manifest.files[name]}
    assert first.manifest.counts.aliases > 50 and differing <= {"captures.bin", "inputs.json"}
