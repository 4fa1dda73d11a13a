import gzip

import pytest

from crawler.parse import sitemap
from crawler.storage.capture import Capture
from tests.support.web import Response

A = "http://a.test"
URLSET = (
    f"\n<?xml version='1.0'?><urlset><url><loc>\n {A}/1?a=1&amp;copy=2\n</loc>"
    f"<image:image><image:loc>{A}/i.png</image:loc></image:image></url>"
    f"<url><loc><![CDATA[{A}/ก]]></loc></url><url><loc></loc></url></urlset>"
).encode()
LISTED = [f"{A}/1?a=1&copy=2", f"{A}/%E0%B8%81"]


@pytest.mark.parametrize(
    "body",
    [
        URLSET,
        gzip.compress(URLSET, mtime=0),
        "\r\n".join(LISTED).encode("utf-8-sig"),
        f"<rss><link>{A}/1?a=1&amp;copy=2</link><link rel='x' href='/ก'/></rss>".encode(),
    ],
    ids=["xml", "gzip", "text", "feed"],
)
def test_pages_are_found_through_an_index(web, crawl, body):
    web.robots("a.test", "Sitemap: /index.xml")
    web.route(f"{A}/index.xml", Response(f"<sitemapindex><loc>{A}/s.xml.gz</loc></sitemapindex>".encode()))
    web.route(f"{A}/s.xml.gz", Response(body, headers={"Content-Type": "application/gzip"}))
    assert crawl(f"{A}/").pages == 3
    assert sorted(crawl.captures()) == sorted([f"{A}/", *LISTED])


def test_a_crawl_stopped_before_the_sitemap_still_reads_it(web, crawl):
    web.robots("a.test", f"Sitemap: {A}/s")
    web.route(f"{A}/s", Response(URLSET))
    crawl(f"{A}/", max_pages=1)
    assert f"{A}/s" not in web.requested()
    (crawl.workspace / "crawl.sqlite").unlink()
    assert crawl().pages == 3


def test_a_sitemap_may_be_a_seed(web, crawl):
    web.route(f"{A}/sitemap.xml", Response(URLSET))
    crawl(f"{A}/sitemap.xml")
    assert sorted(crawl.captures()) == sorted(LISTED)


def test_a_page_that_is_named_as_the_sitemap_stays_a_page(web, crawl):
    web.robots("a.test", "Sitemap: /map.html")
    web.links(f"{A}/map.html", "/1")
    crawl(f"{A}/")
    assert sorted(crawl.captures()) == [f"{A}/", f"{A}/1", f"{A}/map.html"]


def test_real_sitemaps(test_data):
    files = list((test_data / "suites/sitemaps-crawler-commons").rglob("*.*"))
    for path in files:
        addresses, is_index, _ = sitemap.read(Capture(f"{A}/", 0, 200, b"", path.read_bytes()))
        assert addresses and is_index == ("index" in path.name), path
    assert len(files) > 15
