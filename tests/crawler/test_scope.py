import re
from collections import Counter
from types import SimpleNamespace

import pytest

from graphbuild import Graph
from graphbuild.build import build
from tests.support.sites import static_sites
from tests.support.web import Response, html_response, links_response

A = "http://a.test"
THAI, ENGLISH = "ข่าวประชาสัมพันธ์ของโรงเรียนประจำเดือนนี้ " * 20, "The news of our school this month. " * 20


def writing(text, *hrefs):
    return html_response(text + "".join(f'<a href="{href}">more</a>' for href in hrefs))


def hosts(web):
    return Counter(url.split("/")[2] for url in web.requested())


@pytest.mark.parametrize("per_host", [1, 8])
def test_the_thai_scope_takes_thai_domains_and_hosts_that_prove_thai(web, crawl, per_host):
    pages = [f"/p{n}" for n in range(20)]
    web.links(A, "http://x.ac.th/", "http://ก.ไทย/", "http://thai.test/", "http://english.test/")
    web.route("*.th", writing(ENGLISH, *pages))
    web.route("thai.test", writing(THAI, *pages))
    web.route("english.test", writing(ENGLISH, *pages, "http://beyond.test/", "http://y.go.th/"))
    progress = crawl(f"{A}/", per_host=per_host)
    expected = {"a.test": 1, "xn--12c.xn--o3cw4h": 1, "english.test": 5}
    assert hosts(web) == expected | dict.fromkeys(["x.ac.th", "y.go.th", "thai.test"], 21)
    assert progress.parked == {"not Thai": 16, "out of scope": 1}


@pytest.mark.parametrize("link", ['<a href="/th/">TH</a>', '<a href="/local/">ภาษาไทย</a>'])
def test_a_probe_takes_thai_looking_links_first(web, crawl, link):
    web.links(A, "http://b.test/")
    web.route("b.test", lambda request: writing(ENGLISH if "/en/" in request.path else THAI, "a", "b"))
    web.page("http://b.test/", ENGLISH + "".join(f"<a href=/en/{n}>en</a>" for n in range(20)) + link)
    assert not crawl(f"{A}/").parked


def test_a_seed_on_a_shared_platform_stands_for_its_own_path(web, crawl):
    own = "http://sites.google.com/view/school"
    others = [f"{own}2", "http://sites.google.com/view/casino", "http://facebook.com/school"]
    web.route("*", writing(THAI, f"{own}/news", *others))
    crawl(f"{own}/home")
    assert web.requested() == [f"{own}/home", f"{own}/news"]


def test_patterns(web, crawl):
    web.links(A, "/news/1", "/news/1?print=1", "/NEWS/ลับ/2", "/shop/1")
    progress = crawl(f"{A}/", include=("/news/",), exclude=("?print", "/ลับ/*2"))
    assert web.requested() == [f"{A}/", f"{A}/news/1"]
    assert (progress.counts["excluded by a pattern"], progress.counts["not included by a pattern"]) == (2, 1)


def test_subdomain_spam_is_bounded_and_starves_nobody(web, crawl):
    def spam(request):
        return writing(THAI, *(f"http://{c}{request.host}/" for c in "abc"), *(f"/{n}" for n in range(9)))

    web.route("*.spam.test", spam)
    web.links(A, *(f"/{n}" for n in range(19)))
    progress = crawl("http://w.spam.test/", f"{A}/", domain_hosts=10, domain_pages=60, concurrency=1)
    assert (len(hosts(web)), hosts(web).total()) == (11, 80)
    assert sum(url.startswith(A) for url in web.requested()[:45]) == 20
    assert set(progress.parked) == {"the domain's host budget is spent", "the domain's page budget is spent"}


@pytest.mark.parametrize(("href", "reason"), [("www.b.test/x/", "path"), ("{query}&a=b", "query")])
def test_a_growing_link_stops_after_a_few_repeats(web, crawl, href, reason):
    web.route(
        "a.test", lambda request: links_response(href.format(query="?" + request.url.partition("?")[2]))
    )
    assert crawl(f"{A}/").counts == {f"trap: repeating {reason}": 1}
    assert len(web.requested()) == 4


def test_a_calendar_is_bounded_but_real_pagination_is_not(web, crawl):
    def next_number(request):
        name, number = re.search(r"\?(\w+)=(\d+)", request.url).groups()
        return links_response(*([f"?{name}={int(number) + 1}"] if number != "300" else []))

    web.route("a.test", next_number)
    web.links(A, "/?y=2570", "/?page=1")
    web.robots("a.test", "")
    assert crawl(f"{A}/").counts == {"trap: endless numbered pages": 1}
    assert sum("page=" in url for url in web.requested()) == 300


def test_the_crawl_pauses_while_the_disk_is_short(web, crawl, monkeypatch):
    states = []

    def disk_usage(_):
        states.append((crawl.running.progress().state, len(web.log)))
        return SimpleNamespace(free=10**6 if len(states) < 3 else 10**12)

    monkeypatch.setattr("shutil.disk_usage", disk_usage)
    monkeypatch.setattr("crawler.crawl._COMMIT_S", 0.05)
    web.links(A)
    assert crawl(f"{A}/").pages == 1
    assert states[2][0].startswith("paused until the disk") and states[2][1] == 0


def test_the_periodic_table_is_taken_in_thai_only(web, crawl, thai_sites, tmp_path):
    names = ["th.periodic-table.io", "periodic-table.io", "vi.periodic-table.io"]
    web.route("*", static_sites(thai_sites))
    web.route(A, writing(THAI, *(f"http://{name}/" for name in names)))
    for name in names:
        web.robots(name, "")  # The real one asks for 20 s between requests.
    crawl(f"{A}/", per_host=4)
    assert all(0 < hosts(web)[name] <= 5 for name in names[1:])
    probed = {url for url in crawl.captures() if url.startswith(f"http://{names[0]}/")}

    build(crawl.workspace)
    graph = Graph.open(crawl.workspace)
    assert graph.node(graph.id(names[0])).thai_share > 0.5 > graph.node(graph.id(names[1])).thai_share

    crawl.workspace = tmp_path / "as-a-seed"
    crawl(f"http://{names[0]}/", scope="seeds", per_host=4)
    assert probed == set(crawl.captures()) and len(probed) > 140


def test_old_links_that_redirect_do_not_use_up_a_probe(web, crawl):
    web.links(A, *(f"http://news.test/{n}" for n in range(8)))
    web.route("news.test", lambda request: Response(b"", 301, {"Location": f"//www.news.test{request.path}"}))
    web.robots("news.test", "")
    web.route("www.news.test", writing(THAI))
    crawl(f"{A}/", concurrency=1)
    assert hosts(web)["www.news.test"] == 8


def test_a_domain_cannot_fill_the_memory_with_hosts(web, crawl):
    web.route("*.spam.test", lambda request: writing(THAI, *(f"//{n}-{request.host}/" for n in range(50))))
    assert crawl("http://w.spam.test/", domain_hosts=2).counts == {"links to a domain of too many hosts": 50}
