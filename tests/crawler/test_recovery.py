"""Crashes, power cuts and outages lose nothing."""

import asyncio
import gzip
import json
import random
import resource
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from crawler.common.errors import YongyaiError
from crawler.frontier import database
from crawler.storage import repository, webbase
from tests.support.sites import MEMORY_BOMB
from tests.support.web import Response, links_response

A = "http://a.test"
PAGES = [f"{A}/", *(f"{A}/{name}" for name in "abcdefgh")]


@pytest.fixture
def chain(web):
    """Each page is the only way to the next."""
    for page, following in zip(PAGES, [*PAGES[1:], "/"], strict=True):
        web.links(page, following)


def command(web, *options):
    return "crawl", "--proxy", web.proxy, "--delay", 0, *options


def manifest(workspace):
    return json.loads((workspace / "graphs/current/manifest.json").read_text())


def checksums(workspace):
    """Of the graph's files, but for the two that say when and where each page was stored."""
    files = manifest(workspace)["files"]
    return {
        name: files[name]["sha256"]
        for name in files.keys() - {"captures.bin", "confirmed.bin", "inputs.json"}
    }


def stored(workspace):
    """The URLs of the complete records, with repeats."""
    items = (item for path in repository.site_files(workspace) for item in webbase.read(path))
    return Counter(item.capture.url for item in items if isinstance(item, webbase.Record))


def assert_whole(crawl):
    assert sorted(crawl.captures()) == PAGES
    assert gzip.decompress(crawl.file("a.test").read_bytes()).count(b"\nURL: ") >= len(PAGES)


def test_twenty_kills_give_the_same_graph_as_an_unbroken_run(web, yongyai):
    chance, latency_s, concurrency = random.Random(20), 0, 8
    urls = [f"http://site{n % 8}.test/{n}" for n in range(900)]
    answers = {}
    for n, url in enumerate(urls):
        children = urls[2 * n + 1 : 2 * n + 3]
        moved = Response(status=chance.choice([301, 302]), headers={"Location": chance.choice(urls)})
        page = links_response(*children, *chance.sample(urls, 2))
        answers[url] = page if children else chance.choice([page, page, moved, Response(status=404)])

    async def answer(request):
        await asyncio.sleep(latency_s)
        return answers.get(request.url, Response(b"User-agent: *\nDisallow: /89"))

    web.route("*", answer)
    crawl = command(web, urls[0], "--scope", "all", "--concurrency", concurrency)
    yongyai(*crawl, "-d", "unbroken")
    unbroken = web.requested()
    web.log.clear()

    latency_s, kept, last_kill = 0.04, Counter(), 0
    for kill in range(20):
        process = yongyai.start(*crawl)
        next(line for line in process.stderr if line.startswith("Crawling"))
        if kill % 2:  # It recovers now.
            time.sleep(chance.uniform(0, 0.15))
        else:  # Some runs live to commit, and others leave everything to be replayed.
            goal = len(web.log) + (200 if kill in (4, 12) else chance.randrange(1, 30))
            web.wait_until(lambda goal=goal: len(web.log) >= goal)
            time.sleep(chance.uniform(0, latency_s))
        process.kill()
        assert process.wait() == -signal.SIGKILL
        assert not kept.keys() & set(web.requested()[last_kill:]), "a stored page was fetched again"
        before, kept, last_kill = kept, stored(yongyai.workspace), len(web.requested())
        assert before <= kept, "a complete record was removed"
    latency_s = 0
    yongyai(*crawl)

    assert checksums(yongyai.workspace) == checksums(yongyai.folder / "unbroken")
    assert "damaged_records" not in manifest(yongyai.workspace)["dropped"]
    assert set(web.requested()) == set(unbroken)
    assert 800 < len(unbroken) <= len(web.requested()) <= len(unbroken) + 20 * concurrency


@pytest.mark.parametrize("torn", [1, 12, 100])
def test_a_torn_tail_is_cut_before_more_is_appended(web, crawl, chain, torn):
    crawl(PAGES[0], max_pages=4)
    whole = crawl.file("a.test").read_bytes()
    crawl.file("a.test").write_bytes(whole + whole[:torn])
    crawl()
    assert crawl.file("a.test").read_bytes().startswith(whole)
    assert web.requested() == PAGES
    assert_whole(crawl)


def test_the_build_reads_up_to_a_torn_tail_and_says_where_it_is(crawl, chain, yongyai):
    crawl(PAGES[0])
    whole = crawl.file("a.test").read_bytes()
    crawl.file("a.test").write_bytes(whole + whole[:40])
    assert f"a.test.gz: damaged at offset {len(whole)}" in yongyai("build").stderr
    assert manifest(yongyai.workspace)["counts"]["fetched"] == len(PAGES)


@pytest.mark.parametrize(
    ("damage", "left"),
    [
        (lambda data, at: data[:at], 4),
        (lambda data, at: data[: at + 50], 4),
        (lambda data, at: data[: at + 50].ljust(len(data), b"\0"), 4),
        (lambda data, at: bytes(len(data)), 0),
        (lambda data, at: b"", 0),
        (lambda data, at: None, 0),
    ],
    ids=["shortened", "torn", "zeroed tail", "zeroed", "emptied", "deleted"],
)
def test_pages_lost_from_a_site_file_are_fetched_again(web, crawl, chain, damage, left):
    crawl(PAGES[0])
    path = crawl.file("a.test")
    [offset] = [record.offset for record in webbase.read(path) if record.capture.url == PAGES[4]]
    remains = damage(path.read_bytes(), offset)
    path.unlink()
    if remains is not None:
        path.write_bytes(remains)
    web.log.clear()
    assert crawl().pages == len(PAGES)
    assert sorted(web.requested()) == PAGES[left:]
    assert_whole(crawl)


def test_a_page_zeroed_within_a_site_file_is_fetched_again(crawl, chain):
    """A disk may write a file's blocks out of order, so a power cut can spare the end."""
    crawl(PAGES[0], max_pages=6)
    path = crawl.file("a.test")
    [lost] = [record for record in webbase.read(path) if record.capture.url == PAGES[4]]
    data = path.read_bytes()
    path.write_bytes(data[: lost.offset].ljust(lost.end, b"\0") + data[lost.end :])
    crawl()
    assert stored(crawl.workspace) == Counter([f"{A}/robots.txt", *PAGES])


@pytest.mark.parametrize("intact", [None, 0, 4096], ids=["deleted", "overwritten", "damaged"])
def test_a_lost_database_is_rebuilt_from_the_repository(web, crawl, chain, intact):
    crawl(PAGES[0], max_pages=4)
    path = database.path_in(crawl.workspace)
    if intact is not None:
        path.write_bytes(path.read_bytes()[:intact].ljust(path.stat().st_size, b"x"))
        with pytest.raises(YongyaiError, match=r"crawl\.sqlite.*delete it"):
            crawl()
    path.unlink()
    assert crawl().pages == len(PAGES)
    assert [request.url for request in web.log] == [f"{A}/robots.txt", *PAGES]
    assert_whole(crawl)


@pytest.mark.parametrize("max_bytes", [8 << 10, 512 << 10], ids=["the database", "a site file"])
def test_a_write_that_fails_is_explained_and_loses_nothing(web, crawl, yongyai, max_bytes):
    noise = random.Random(0).randbytes(100_000).hex()
    for page in PAGES:
        web.page(page, "".join(f'<a href="{link}"></a>' for link in PAGES) + noise)
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes))}
    error = yongyai(*command(web, A, "--no-build"), status=1, **limit).stderr.splitlines()[-1]
    assert "disk" in error
    before = stored(crawl.workspace)
    crawl(PAGES[0])
    assert before <= stored(crawl.workspace) == Counter([f"{A}/robots.txt", *PAGES])
    assert_whole(crawl)


@pytest.mark.parametrize(
    ("sent", "max_outage"),
    [(b"", 60), (b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n<p>", 60), (b"", 1)],
    ids=["before an answer", "within a body", "past the limit"],
)
def test_an_outage_does_not_use_up_the_frontier(web, crawl, chain, sent, max_outage):
    async def hang(request):
        await request.write(sent)
        await request.stall()

    web.route(PAGES[4], hang)
    with ThreadPoolExecutor() as threads:
        running = threads.submit(crawl, PAGES[0], max_outage=max_outage)
        web.wait_until(lambda: PAGES[4] in web.requested())
        web.go_away()
        web.links(PAGES[4], PAGES[5])
        # 1.5 s is longer than all the pauses that a failing site is given.
        ended, _ = wait([running], timeout=1.5 if max_outage > 1 else 30)
        web.listen("127.0.0.1")
    assert bool(ended) == (max_outage == 1)
    progress = crawl() if ended else running.result()
    assert (progress.ended, progress.parked, progress.counts) == ("finished", {}, {})
    assert_whole(crawl)


def test_a_page_that_defeats_the_parser_is_stored_counted_and_passed_over(web, crawl, yongyai):
    web.links(A, "/bomb", "/after")
    web.page(f"{A}/bomb", MEMORY_BOMB)
    web.links(f"{A}/after", "/")
    assert crawl(f"{A}/").counts == {"defeated the parser": 1}
    assert crawl.captures()[f"{A}/bomb"].body == MEMORY_BOMB.encode()
    yongyai("build")
    built = manifest(yongyai.workspace)
    assert (built["dropped"]["unparsable_pages"], built["counts"]["edges"]) == (1, 3)
