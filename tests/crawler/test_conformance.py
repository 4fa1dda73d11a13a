"""The crawler asks for the pages that a visitor with Chromium reaches, and for no others."""

import asyncio
import re
from collections import defaultdict
from urllib.parse import urlsplit

from tests.support import odd_answers, odd_pages
from tests.support.browser import needs_chromium, visitor
from tests.support.web import html_response

GUARDS = odd_pages.GUARDS | odd_answers.GUARDS
SHAPES = odd_pages.ONWARD | odd_answers.ONWARD | GUARDS

# Shapes on which the two differ, and why. The test fails if one of them comes to agree.
DISAGREEMENTS = {}

SESSION_ID = re.compile(r"(&sid|;jsessionid)=[0-9a-f]{32}")


def serve(web, name, shape):
    """Put a shape on a host of its own, where any other address is a page without links."""
    host = f"{name}.shapes.test"
    web.route(host, shape if callable(shape) else html_response("The end"))
    if not callable(shape):
        for path, answer in (shape if isinstance(shape, dict) else {"/": shape}).items():
            web.route(f"http://{host}{path}", html_response(answer) if isinstance(answer, str) else answer)
    return f"http://{host}/"


def by_shape(urls):
    """The paths and queries asked of each shape's host."""
    reached = defaultdict(set)
    for url in map(urlsplit, urls):
        page = SESSION_ID.sub("", url.path + (f"?{url.query}" if url.query else ""))
        reached[url.netloc.removesuffix(".shapes.test")].add(page)
    return reached


async def browse(web, profile, seeds):
    async with visitor(profile, web.proxy) as browser:
        for seed in seeds:
            await browser.explore(seed)
    # Only a navigation has this header: a request for a script or an icon does not.
    pages = [request.url for request in web.log if "Upgrade-Insecure-Requests" in request.headers]
    return pages + browser.windows


@needs_chromium
def test_the_crawler_reaches_what_a_browser_reaches(web, crawl, tmp_path):
    seeds = [serve(web, name, shape) for name, shape in SHAPES.items()]
    crawl(*seeds)
    crawled = by_shape(web.requested())
    web.log.clear()
    browsed = by_shape(asyncio.run(browse(web, tmp_path / "profile", seeds)))

    # A browser that did nothing would agree with a crawler that did nothing.
    assert {name for name in SHAPES if browsed[name] == {"/"}} == set(GUARDS)
    differing = {name for name in browsed | crawled if browsed[name] != crawled[name]}
    surprises = [
        f"{name}: the browser reached {sorted(browsed[name])}, the crawler {sorted(crawled[name])}"
        for name in sorted(differing ^ set(DISAGREEMENTS))
    ]
    assert not surprises, "\n".join(surprises)
