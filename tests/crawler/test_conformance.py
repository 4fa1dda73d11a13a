"""The crawler asks for the pages that a visitor with Chromium reaches, and for no others."""

import asyncio
import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from tests.support import odd_answers, odd_pages
from tests.support.browser import needs_chromium, visitor
from tests.support.web import html_response

GUARDS = odd_pages.GUARDS | odd_answers.GUARDS
SHAPES = odd_pages.ONWARD | odd_answers.ONWARD | GUARDS

# The browser is shown the other shapes in frames. These refuse to be framed, speak of the top window,
# or must be laid out.
UNFRAMED = (
    "space-before-colon", "script-top", "frameset-onload", "button-label-first", "menu-selected-index",
    "dreamweaver-go-to-url", "dreamweaver-jump-menu", "object-page", "embed-page",
)  # fmt: skip


def sent(cookies):
    return "/sent-" + cookies.encode().hex()


# Where the two differ: what only the browser reaches, and what only the crawler does. The test also fails
# when one of these comes to agree.
DIFFERENCES = {
    # These need a script engine, or a script's own file, which the crawler does not ask for.
    "script-computed": (["/th/home"], []),
    "script-in-a-file": (["/main.php"], []),
    "gate-script-cookie": (["/next"], []),
    # The crawler sends no POST, and fills in no field.
    "form-post": (["/main.php"], []),
    "aspnet-post-back": (["/Default.aspx"], []),
    "phpbb-jump-box": (["/viewforum.php?f=2"], []),
    # Only a 2xx answer is a page, with links of its own.
    "links-on-a-404": (["/next"], []),
    "refresh-header-on-404": (["/main.php"], []),
    "location-missing": (["/next"], []),
    "multiple-choices": (["/next"], []),
    # The fault cuts robots.txt short too, and half of one might allow what the whole forbids.
    "length-too-large": (["/", "/next"], []),
    "chunks-without-the-last": (["/", "/next"], []),
    # Chromium shows an error. The crawler reads what it can.
    "chunk-size-not-a-number": ([], ["/next"]),
    "gzip-label-on-plain": ([], ["/next"]),
    # The HTML standard escapes the query of a `base` in the page's charset. Chromium uses UTF-8.
    "base-legacy-query": (["/list?q=%E0%B8%82%E0%B9%88%E0%B8%B2%E0%B8%A7"], ["/list?q=%A2%E8%D2%C7"]),
    # aiohttp's cookie jar drops a cookie without a name, and the quotes around a value.
    "cookie-without-name": ([sent("a=1; token")], [sent("a=1")]),
    "cookie-quoted": ([sent('a=1; c="q"')], [sent("a=1; c=q")]),
}

SESSION_ID = re.compile(r"(&sid|;jsessionid)=[0-9a-f]{32}")


def serve(web, host, shape):
    """Put a shape on a host of its own, where any other address leads no further."""
    web.route(host, shape if callable(shape) else odd_answers.THE_END)
    if not callable(shape):
        for path, answer in (shape if isinstance(shape, dict) else {"/": shape}).items():
            web.route(f"http://{host}{path}", html_response(answer) if isinstance(answer, str) else answer)
    return f"http://{host}/"


def by_shape(urls):
    """The paths and queries asked of each shape's host."""
    reached = defaultdict(set)
    for url in map(urlsplit, urls):
        page = SESSION_ID.sub("", url.path + (f"?{url.query}" if url.query else ""))
        reached[url.netloc.partition(".")[0]].add(page)
    return reached


async def browse(web, profile, seeds):
    """Return the addresses of the windows that the pages opened."""
    web.page(parent := "http://browsed.test/", "<body>")
    async with visitor(profile, web.proxy) as browser:
        for name in UNFRAMED:
            await browser.explore(seeds[name])
        await browser.explore_in_frames(parent, [seeds[name] for name in seeds if name not in UNFRAMED])
    return browser.windows


@needs_chromium
@pytest.mark.isolated
def test_the_crawler_reaches_what_a_browser_reaches(web, crawl, tmp_path):
    # A frame gets its cookies only within its parent's domain, whereas the crawler's limits are per domain.
    for_browser = {name: serve(web, f"{name}.browsed.test", shape) for name, shape in SHAPES.items()}
    for_crawler = [serve(web, f"{name}.test", shape) for name, shape in SHAPES.items()]
    with ThreadPoolExecutor() as thread:
        windows = thread.submit(asyncio.run, browse(web, tmp_path / "profile", for_browser))
        crawl(*for_crawler)

    # Only a browser's navigation has this header: its request for a script or an icon does not.
    navigations = [request.url for request in web.log if "Upgrade-Insecure-Requests" in request.headers]
    browsed = by_shape(navigations + windows.result())
    assert browsed.pop("browsed") == {"/"}
    crawled = by_shape(
        request.url
        for request in web.log
        if "yongyai" in request.headers.get("User-Agent", "")
        and request.path not in ("/robots.txt", "/sitemap.xml")
    )
    differences = {
        name: (sorted(browsed[name] - crawled[name]), sorted(crawled[name] - browsed[name]))
        for name in browsed | crawled
        if browsed[name] != crawled[name]
    }
    # A browser that did nothing would agree with a crawler that did nothing.
    assert {name for name in SHAPES if browsed[name] == {"/"}} == set(GUARDS)
    assert differences == DIFFERENCES
