from collections import Counter

import aiohttp
from selectolax.lexbor import LexborHTMLParser
from yarl import URL

from yongyai.demo.focus import compare_strategies
from yongyai.demo.sites import load_content, pages, sample_web


def test_every_run_gives_the_same_pages():
    assert list(pages(load_content())) == list(pages(load_content()))


async def test_every_page_is_reached_from_the_seeds_and_one_link_is_broken():
    statuses, charsets, depth_of = Counter(), set(), {}
    async with sample_web() as web, aiohttp.ClientSession(proxy=web.proxy) as session:
        queue = [(URL(seed), 0) for seed in web.seeds]
        for url, depth in queue:
            if url in depth_of or url.path == "/staff/":
                continue
            depth_of[url] = depth
            async with session.get(url, allow_redirects=False) as response:
                statuses[response.status] += 1
                charsets.add(response.charset)
                links = LexborHTMLParser(await response.text()).css("a")
            queue += [(url.join(URL(link.attrs["href"])), depth + 1) for link in links]

    assert statuses == {200: len(list(pages(load_content()))), 301: 1, 404: 1}
    assert statuses[200] > 200
    assert "tis-620" in charsets
    assert min(depth for url, depth in depth_of.items() if "/chemistry/" in url.path) == 2


async def test_the_focused_crawl_finds_far_more_chemistry_apart_from_its_examples():
    async with sample_web() as web:
        examples, targets, found = await compare_strategies(web)
    assert (examples, targets) == (17, 34)  # A section and its 16 articles, on one site and on two others.
    assert found["link-evidence"] >= max(2 * found["breadth-first"], targets / 2)
