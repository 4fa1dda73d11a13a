import asyncio
import resource

import pytest

from crawler.common.errors import YongyaiError
from crawler.crawl import Crawl
from crawler.settings import CrawlSettings
from tests.support.web import links_response

A, B = "http://a.test", "http://b.test"


def endless(request):
    return links_response(*(f"{request.path.rstrip('/')}/{name}{request.path.count('/')}" for name in "ab"))


def test_each_page_is_fetched_once_in_breadth_first_order(web, crawl):
    web.links(A, "/1", "/2#x", "/1?utm_source=x")
    web.links(f"{A}/1", "/3", "/")
    web.links(f"{A}/2", "/4", "/3")
    progress = crawl(f"{A}/", concurrency=1)
    assert web.requested() == [f"{A}/{path}" for path in ["", "1", "2", "3", "4"]] == list(crawl.captures())
    assert (progress.pages, progress.counts, progress.ended) == (5, {"HTTP 404": 2}, "finished")


def test_a_wider_scope_extends_the_crawl(web, crawl):
    web.links(A, "http://www.a.test/", "http://lib.a.test/", B, "http://xa.test/")
    assert crawl(f"{A}/", scope="seeds").parked["out of scope"] == 2
    assert {request.host for request in web.log} == {"a.test", "www.a.test", "lib.a.test"}
    crawl(scope="all")
    assert sorted(web.requested()[3:]) == [f"{B}/", "http://xa.test/"]


def test_a_seed_is_crawled_where_it_redirects_but_a_link_is_not(web, crawl):
    web.redirect(A, B)
    web.links(B, "/dir", "/out")
    web.redirect(f"{B}/dir", "/dir/")
    web.redirect(f"{B}/out", "http://c.test/")
    crawl(f"{A}/", scope="seeds")
    assert set(web.requested()) == {f"{A}/", f"{B}/", f"{B}/dir", f"{B}/dir/", f"{B}/out"}


def test_the_budget_is_exact_and_a_larger_one_goes_on(web, crawl):
    web.route("a.test", endless)
    assert crawl(f"{A}/", max_pages=20, per_host=8).ended == "budget"
    assert len(web.requested()) == 20
    assert crawl(f"{A}/", max_pages=30).new_pages == 10
    assert len(web.requested()) == len(crawl.captures()) == 30


def test_a_greater_depth_goes_on(web, crawl):
    web.route("a.test", endless)
    assert crawl(f"{A}/", max_depth=0).counts == {"too deep": 2}
    assert crawl(f"{A}/", max_depth=2).counts == {"too deep": 8}
    assert len(web.requested()) == 7


def test_depth_is_the_shortest_way_even_if_it_is_found_last(web, crawl):
    async def late(request):
        while f"{A}/2" not in web.requested():  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        await asyncio.sleep(0.1)
        return links_response(f"{A}/2")

    for path, link in [("", "/1"), ("/1", "/2"), ("/2", "/3"), ("/3", "/4")]:
        web.links(A + path, link)
    web.route(B, late)
    crawl(f"{A}/", f"{B}/", max_depth=2)
    assert sorted(web.requested()) == [f"{A}/", f"{A}/1", f"{A}/2", f"{A}/3", f"{B}/"]


def test_an_endless_redirect_chain_ends(web, crawl):
    for hop in range(30):
        web.redirect(f"{A}/{hop}", f"/{hop + 1}")
    assert crawl(f"{A}/0").counts == {"too many redirects": 1}


def test_a_second_crawler_is_refused(tmp_path):
    async def two():
        async with Crawl(tmp_path, CrawlSettings()), Crawl(tmp_path, CrawlSettings()):
            pass

    with pytest.raises(YongyaiError, match="another crawler"):
        asyncio.run(two())


@pytest.mark.parametrize("target", ["127.0.0.1", "localhost", "0x7f.1", "[::1]", "[::ffff:127.0.0.1]"])
def test_links_and_redirects_to_private_addresses_are_not_followed(web, crawl, target):
    web.links(A, f"http://{target}:{web.port}/link", "/away")
    web.redirect(f"{A}/away", f"http://{target}:{web.port}/redirect")
    assert crawl(f"{A}/", scope="all").parked == {"private address": 2}
    assert {request.host for request in web.log} == {"a.test"}


@pytest.mark.parametrize("delay", [0, 0.01])
def test_a_name_that_leads_to_a_private_address_gets_no_connection(web, crawl, dns, delay):
    dns["a.test"] = "127.0.0.1"
    seed = f"{A}:{web.port}/"
    assert crawl(seed, proxy=None, delay=delay).parked == {"private address": 1}
    assert not web.log
    assert crawl(seed, proxy=None, delay=delay, allow_private=True).pages == 1


def test_many_sites_need_few_descriptors(web, yongyai):
    (yongyai.folder / "seeds.txt").write_text("".join(f"site{n}.test\n" for n in range(2000)))
    web.route("*", links_response())
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))}
    yongyai("crawl", "seeds.txt", "--proxy", web.proxy, "--delay", 0, "--no-build", **limit)
    assert len(web.requested()) == len(list(yongyai.workspace.glob("repository/*/*.gz"))) == 2000


def test_a_dead_https_does_not_stop_the_http_site(web, crawl):
    web.links(A, "https://a.test/login", "/1", "/2")
    progress = crawl(f"{A}/")
    assert sorted(crawl.captures()) == [f"{A}/", f"{A}/1", f"{A}/2"]
    assert progress.counts["https: the proxy refused"] == 1


def test_a_run_of_broken_pages_does_not_stop_the_site(web, crawl):
    web.links(A, *(f"/{n}" for n in range(12)))
    for n in range(12):
        web.page(f"{A}/{n}", "", status=502 if n < 7 else 200)
    assert crawl(f"{A}/").good_pages == 6


def test_what_failed_is_tried_again_by_the_next_run(web, crawl):
    web.page(A, "", status=500)
    assert crawl(f"{A}/").counts == {"HTTP 500": 1}
    assert len(web.requested()) == 3
    web.page(A, "mended")
    assert (crawl(f"{A}/").counts, crawl.captures()[f"{A}/"].body) == ({}, b"mended")
