"""A focused crawl for the sample web's chemistry corner, beside a breadth-first one."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import unquote

from crawler.crawl import Crawl
from crawler.settings import CrawlSettings, Strategy
from crawler.storage import repository, webbase
from crawler.storage.capture import Capture
from crawler.topic.model import page_text
from crawler.topic.training import train
from yongyai.demo.sites import SamplePage, SampleWeb, load_content, pages

SUBJECT = "chemistry"
EXAMPLES_HOST = "chemistry-club.test"
BUDGET = 80
STRATEGIES: tuple[Strategy, ...] = ("breadth-first", "link-evidence")


class StrategyResults(NamedTuple):
    examples: int
    targets: int  # The pages on the subject that were no examples.
    found: dict[Strategy, int]


async def compare_strategies(web: SampleWeb) -> StrategyResults:
    """Learn the subject from one site, and count the pages on it that each strategy finds on the others."""
    content = load_content()
    sections = tuple(site.section(SUBJECT) for site in content.sites)
    on_subject = [page for page in pages(content) if page.url.startswith(sections)]
    positives = [page for page in on_subject if EXAMPLES_HOST in page.url]
    negatives = [page for page in pages(content) if page not in on_subject][::4]
    targets = {page.url for page in on_subject if page not in positives}
    found = {}
    with TemporaryDirectory(prefix="yongyai-demo-") as scratch:
        topic = Path(scratch, f"{SUBJECT}.json")
        train(list(map(_text, positives)), list(map(_text, negatives))).save(topic)
        for strategy in STRATEGIES:
            found[strategy] = len(targets & await _crawl(web, Path(scratch, strategy), topic, strategy))
    return StrategyResults(len(positives), len(targets), found)


def _text(page: SamplePage) -> str:
    head = f"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset={page.charset}".encode()
    return page_text(Capture(page.url, 0, 200, head, page.body))


async def _crawl(web: SampleWeb, workspace: Path, topic: Path, strategy: Strategy) -> set[str]:
    """Return the URLs fetched. One request at a time keeps the strategy's exact order."""
    settings = CrawlSettings(
        topic=str(topic), strategy=strategy, max_pages=BUDGET, proxy=web.proxy, delay=0, concurrency=1
    )
    async with Crawl(workspace, settings) as crawl:
        crawl.add_seeds(web.seeds)
        await crawl.run()
    records = (record for path in repository.site_files(workspace) for record in webbase.read(path))
    return {unquote(record.capture.url) for record in records if isinstance(record, webbase.Record)}
