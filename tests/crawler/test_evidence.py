"""What link-evidence makes of links, and what it learns."""

import shutil

import pytest

from crawler.topic.training import train

TEXTS = {
    "english": ("acid molecule reaction solvent ", "football league goal striker "),
    "thai": ("ปฏิกิริยาเคมีของสารละลายกรด ", "นักฟุตบอลยิงประตูชัยในลีก "),
    "chinese": ("有机化学反应溶液分子 ", "足球联赛前锋进球得分 "),
}
ON, OFF = TEXTS["english"]
GAP = "<p>" + "lorem ipsum " * 12 + "</p>"
SITE = "http://a.test/"


@pytest.fixture
def follow(web, crawl, tmp_path):
    """Crawl from the site's front page, and return the paths of all else that was asked for, in order."""

    def run(on=ON, off=OFF, **settings):
        train([on * n for n in range(1, 21)], [off * n for n in range(1, 21)]).save(tmp_path / "topic")
        crawl(SITE, topic=str(tmp_path / "topic"), strategy="link-evidence", concurrency=1, **settings)
        return [url.removeprefix(SITE) for url in web.requested() if url != SITE]

    return run


def link(path, anchor="", kind=""):
    return f'<a href="/{path}" class="{kind}">{anchor}</a>'


@pytest.mark.parametrize("language", TEXTS)
@pytest.mark.parametrize("clue", ["anchor", "image", "url", "before", "after"])
def test_a_link_that_speaks_of_the_topic_goes_first(web, follow, language, clue):
    on, off = TEXTS[language]
    good = {
        "anchor": link("3", on),
        "image": link("3", f'<img alt="{on}">'),
        "url": link("3-" + on.replace(" ", "-")),
        "before": f"{on}<b>{link('3')}</b>",
        "after": link("3") + "\n\t" * 100 + on,
    }[clue]
    odd = '\0<a href="http://[">&#0;</a><a href="mailto:x">x</a><script>' + on + "</script>"
    web.page(SITE, GAP.join([odd, link("1", off), link("2"), good, link("4")]))
    assert follow(on, off)[0].startswith("3")


def test_one_relevant_parent_outweighs_many_others(web, follow):
    others = [f"other{n}" for n in range(6)]
    web.page(SITE, GAP.join(link(path, ON) for path in [*others, "relevant"]))
    for path in others:
        web.page(SITE + path, OFF + GAP + link("popular"))
    web.page(SITE + "relevant", ON + GAP + link("rare"))
    order = follow()
    assert order.index("rare") < order.index("popular")


@pytest.fixture
def two_kinds(web):
    """Only a link's class tells where it leads, and all are queued before anything is learnt."""
    web.page(SITE, "".join(link(n, kind="advert" if n % 3 else "story") for n in range(90)))
    for n in range(90):
        web.page(f"{SITE}{n}", OFF if n % 3 else ON)


def test_queued_urls_gain_from_what_is_learnt_later(two_kinds, follow):
    assert sum(int(path) % 3 == 0 for path in follow(max_pages=41)) >= 28  # In the page's order, 14.


def test_a_redirect_teaches_by_where_it_leads(web, two_kinds, follow):
    for n in range(0, 90, 3):
        web.redirect(f"{SITE}{n}", f"/moved{n}")
        web.page(f"{SITE}moved{n}", ON)
    assert sum(path.startswith("moved") for path in follow(max_pages=71)) >= 28


def test_a_resumed_crawl_keeps_the_order_of_an_unbroken_one(two_kinds, crawl, follow):
    unbroken = follow()
    shutil.rmtree(crawl.workspace)
    for pages in (8, 15, 26):
        follow(max_pages=pages)
    assert follow()[len(unbroken) :] == unbroken
