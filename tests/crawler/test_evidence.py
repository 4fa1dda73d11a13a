"""What link-evidence makes of links, and what it learns."""

import shutil
import signal
from functools import cache

import pytest
from msgspec.structs import replace

from crawler.topic.training import train
from tests.support.web import Response

TEXTS = {
    "english": ("acid molecule reaction solvent ", "football league goal striker "),
    "thai": ("ปฏิกิริยาเคมีของสารละลายกรด ", "นักฟุตบอลยิงประตูชัยในลีก "),
    "chinese": ("有机化学反应溶液分子 ", "足球联赛前锋进球得分 "),
}
ON, OFF = TEXTS["english"]
GAP = "<p>" + "lorem ipsum " * 12 + "</p>"
SITE = "http://a.test/"


@cache
def topic_of(on, off):
    return train([on * n for n in range(1, 21)], [off * n for n in range(1, 21)])


@pytest.fixture
def follow(web, crawl, tmp_path):
    """Crawl from the site's front page, and return the paths of all else that was asked for, in order."""

    def run(on=ON, off=OFF, seeds=(SITE,), lexicon=True, **settings):
        topic = topic_of(on, off)
        (topic if lexicon else replace(topic, version=1, lexicon=None)).save(tmp_path / "topic")
        crawl(*seeds, topic=str(tmp_path / "topic"), strategy="link-evidence", concurrency=1, **settings)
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


def test_a_model_without_a_lexicon_judges_links_by_its_features(web, follow):
    web.page(SITE, GAP.join([link("off", OFF), link("plain"), ON + link("near"), link("on", ON)]))
    assert follow(lexicon=False)[:2] == ["on", "near"]


@pytest.mark.parametrize("lexicon", [True, False])
def test_a_crawl_tires_of_a_barren_folder(web, follow, lexicon):
    """No link speaks of the topic, and the other folder is last in the queue."""
    barren = [f"barren/{n}" for n in range(40)]
    web.page(SITE, "".join(map(link, [*barren, "other/"])))
    for path in barren:
        web.page(SITE + path, GAP)
    assert "other/" in follow(lexicon=lexicon, max_pages=len(barren) // 2)


def test_one_relevant_parent_outweighs_many_others(web, follow):
    others = [f"other{n}" for n in range(6)]
    web.page(SITE, GAP.join(link(path, ON) for path in [*others, "relevant"]))
    for path in others:
        web.page(SITE + path, OFF + GAP + link("popular"))
    web.page(SITE + "relevant", ON + GAP + link("rare"))
    order = follow()
    assert order.index("rare") < order.index("popular")


@pytest.fixture
def two_and_three(web, follow):
    """Five like pages are fetched. Two of them link to one queued URL, and three to another."""
    web.page(SITE, ON + GAP + "".join(link(n, ON) for n in range(5)))
    for n in range(5):
        web.page(f"{SITE}{n}", ON + GAP + link("two" if n < 2 else "three"))
    assert sorted(follow(max_pages=6)) == list("01234")


def test_pages_found_nearer_to_a_seed_are_not_parents_twice(two_and_three, follow):
    assert follow(seeds=[SITE + "0", SITE + "1"])[5:] == ["three", "two"]


def test_refreshed_pages_are_not_parents_twice_but_their_new_links_count(web, two_and_three, follow):
    web.page(SITE + "0", ON + GAP + link("two") + GAP + link("off", OFF) + GAP + link("on", ON))
    for n in (2, 3, 4):
        web.route(f"{SITE}{n}", Response(status=304))
    order = follow(refresh=True)
    assert order.index("three") < order.index("two")
    assert order.index("on") < order.index("off")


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


def test_a_run_without_the_topic_loses_nothing_that_was_learnt(two_kinds, crawl, follow):
    follow(max_pages=21)
    crawl(max_pages=22, concurrency=1)
    assert [int(path) % 3 for path in follow(max_pages=30)[21:]] == [0] * 8


def test_a_killed_crawl_keeps_the_order_of_an_unbroken_one(web, two_kinds, crawl, follow, yongyai, tmp_path):
    unbroken = follow()
    shutil.rmtree(crawl.workspace)
    follow(max_pages=15)  # So that there is both a saved apprentice and a tail to replay.
    fatal = unbroken[30]
    web.route(SITE + fatal, lambda request: request.stall())
    options = "--topic", tmp_path / "topic", "--proxy", web.proxy, "--delay", 0, "--concurrency", 1
    process = yongyai.start("crawl", "-d", crawl.workspace, *options)
    web.wait_until(lambda: web.requested().count(SITE + fatal) == 2)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    web.page(SITE + fatal, OFF if int(fatal) % 3 else ON)
    assert follow()[len(unbroken) :] == unbroken[:31] + unbroken[30:]
