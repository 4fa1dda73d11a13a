"""The order of a focused crawl."""

import pytest

from crawler.common.errors import UsageError
from crawler.settings import CrawlSettings
from crawler.topic.training import train

ON, OFF = "acid molecule reaction solvent ", "football league goal striker "


@pytest.fixture(scope="module")
def topic(tmp_path_factory):
    path = tmp_path_factory.mktemp("topic") / "chemistry.topic"
    train([ON * n for n in range(1, 21)], [OFF * n for n in range(1, 21)]).save(path)
    return str(path)


@pytest.fixture
def pages(web):
    """Hosts named for how much of their page is on the topic."""

    def page(name, text, *links):
        web.page(f"http://{name}.test/", text + "".join(f'<a href="//{link}.test/"></a>' for link in links))

    page("seed", OFF, "none", "half", "all")
    page("none", OFF, "none-1", "shared")
    page("half", ON + OFF, "half-1", "half-2")
    page("all", ON, "all-1", "shared")
    page("half-1", OFF, "shared-late")
    return lambda: [url.split("/")[2].removesuffix(".test") for url in web.requested()]


def test_breadth_first_is_exact_across_hosts(crawl, topic, pages):
    crawl("http://seed.test/", topic=topic, strategy="breadth-first", concurrency=1)
    assert pages() == [
        "seed",
        "none",
        "half",
        "all",
        "none-1",
        "shared",
        "half-1",
        "half-2",
        "all-1",
        "shared-late",
    ]


@pytest.mark.parametrize("interruption", [None, "stop", "lost database"])
def test_topic_first_takes_the_best_score_and_then_the_oldest(web, crawl, topic, pages, interruption):
    seeds = [f"http://{name}.test/" for name in ("none", "half", "all")]
    settings = {"topic": topic, "strategy": "topic-first", "concurrency": 1}
    if interruption:
        crawl(*seeds, max_pages=3, **settings)
    if interruption == "lost database":
        (crawl.workspace / "crawl.sqlite").unlink()
    crawl(*seeds, **settings)
    assert set(pages()[3:5]) == {"shared", "all-1"} and (
        interruption == "lost database" or pages()[3] == "shared"
    )
    assert pages()[5:7] == ["half-1", "half-2"] and len(pages()) == 9


@pytest.mark.parametrize("strategy", ["topic-first", "link-evidence"])
def test_a_topic_combines_with_a_scope(crawl, topic, pages, strategy):
    assert crawl("http://all.test/", topic=topic, strategy=strategy, scope="seeds").parked == {
        "out of scope": 2
    }
    assert float(crawl.captures()["http://all.test/"].note("Topic")) > 0.5


def test_a_topic_implies_all_sites(web, yongyai, topic, pages):
    assert (
        "Scope: all"
        in yongyai("crawl", "seed.test", "--topic", topic, "--proxy", web.proxy, "--delay", 0).stderr
    )


def test_a_strategy_needs_a_topic():
    with pytest.raises(UsageError, match="needs --topic"):
        CrawlSettings(strategy="topic-first")


def test_another_strategy_does_not_keep_the_old_order(crawl, topic, pages):
    seeds = "http://none.test/", "http://all.test/"
    crawl(*seeds, topic=topic, concurrency=1, max_pages=2)
    crawl(*seeds, strategy="breadth-first", scope="all", concurrency=1)
    assert pages()[2:] == ["none-1", "shared", "all-1"]
