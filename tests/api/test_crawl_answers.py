import base64
import csv
import fcntl
import os
import pty
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from api.asking.query import columns
from api.monitoring import CRAWL_QUESTIONS
from crawler.common.errors import NotFoundError, UsageError, YongyaiError
from crawler.frontier import database
from crawler.storage import repository, webbase
from crawler.storage.capture import Capture
from tests.support.command import Command
from tests.support.web import Web

NEWS = "<title>ข่าว</title>\x1b[2J\r\n<a href='/deep'>ลึก</a>"
HOME = "http://a.test/home"


def crawl_words(web, *words):
    return "crawl", *words, "--proxy", web.proxy, "--delay", 0, "--scope", "seeds", "--no-build"


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    """The command, in a folder with a finished crawl and no graph."""
    with Web() as web, closing(Command(tmp_path_factory.mktemp("crawled"))) as command:
        web.redirect("http://a.test/", "/home")
        web.redirect("http://also.test/", HOME)
        web.redirect("http://loop.test/", "/b")
        web.redirect("http://loop.test/b", "/")
        web.robots("a.test", "User-agent: *\nDisallow: /secret")
        web.links(HOME, "/ข่าว", "/secret", "/missing", "http://out.test/1", "http://out.test/2")
        web.page("http://a.test/ข่าว", NEWS, charset="tis-620")
        web.links("http://a.test/deep")
        web.page("http://busy.test/robots.txt", "", status=503, headers={"Retry-After": "7200"})
        seeds = [f"http://{name}.test/" for name in ("a", "also", "loop", "busy", "gone")]
        command.summary = command(*crawl_words(web, *seeds))
        yield command


@pytest.fixture
def copy(crawled, tmp_path):
    return shutil.copytree(crawled.workspace, tmp_path / "data")


def ask(workspace, name, **values):
    return next(CRAWL_QUESTIONS[name].answer_in(workspace, values).blocks())


def details(workspace, section):
    return {fact.name: fact.detail for fact in ask(workspace, "status", section=section)}


def test_status_counts_urls_by_outcome_and_reason(crawled):
    rows = crawled.json("status")["rows"]
    assert {(row["name"], row["detail"]): row["count"] for row in rows if row["section"] == "urls"} == {
        ("fetched", ""): 7,
        ("failed", "HTTP 404"): 2,
        ("skipped", "disallowed by robots.txt"): 1,
        ("parked", "out of scope"): 2,
        ("parked", "HTTP 503 with Retry-After"): 1,
    }
    assert details(crawled.workspace, "crawl")["not running"].startswith("finished")
    assert next(iter(details(crawled.workspace, "busiest"))) == "a.test"
    assert list(details(crawled.workspace, "parked")) == ["busy.test", "out.test"]


def test_seeds_are_followed_through_redirects_and_failures_come_first(crawled):
    assert list(details(crawled.workspace, "seeds").items()) == [
        ("http://loop.test/", "failed: redirects in a loop"),
        ("http://gone.test/", "failed: HTTP 404"),
        ("http://busy.test/", "parked: HTTP 503 with Retry-After"),
        ("http://a.test/", f"fetched, at {HOME}"),
        ("http://also.test/", f"fetched, at {HOME}"),
    ]
    assert "3 seeds gave no page:\n  http://" in crawled.summary.stdout
    assert "--contact" not in crawled.summary.stderr


def test_a_long_list_of_seeds_is_summarised(web, yongyai):
    seeds = [f"http://a.test/{n}" for n in range(30)]
    for seed in seeds[:-1]:
        web.links(seed)
    yongyai(*crawl_words(web, *seeds))
    short = [(fact.name, fact.count) for fact in ask(yongyai.workspace, "status") if fact.section == "seeds"]
    assert short[:3] == [("failed", 1), ("dead end", 29), (seeds[-1], None)]
    assert short[12:] == [("more", None)]
    assert yongyai("status", "--section", "seeds", "--limit", 0, "--csv").stdout.count("http://") == 30


def test_a_polite_crawl_without_a_contact_suggests_one(web, yongyai):
    web.links("http://a.test/")
    words = *crawl_words(web, "http://a.test/"), "--delay", 0.01
    assert "--contact" in yongyai(*words).stderr
    assert "--contact" not in yongyai(*words, "--contact", "crawl@example.org").stderr


@pytest.mark.parametrize(
    ("url", "outcome", "reason", "advice"),
    [
        (" <A.test/ข่าว?utm_source=x#top> ", "fetched", "", "yongyai page"),
        ("a.test/robots.txt", "fetched", "before", ""),
        ("a.test/secret", "skipped", "robots.txt", "owner"),
        ("a.test/missing", "failed", "HTTP 404", "missing"),
        ("out.test/1", "parked", "out of scope", "--scope"),
        ("busy.test", "parked", "Retry-After", "pause"),
        ("a.test/other", "never seen", "no link", "as a seed"),
        ("https://www.a.test/home/", "never seen", "no link", f"did you mean {HOME}"),
    ],
)
def test_why_gives_the_outcome_the_reason_and_advice(crawled, url, outcome, reason, advice):
    (row,) = ask(crawled.workspace, "why", url=url)
    assert row.outcome == outcome
    assert reason in row.reason
    assert advice in row.advice


def test_why_shows_the_path_from_a_seed(crawled):
    path = crawled("why", "a.test/deep").stdout.partition("\npath")[2].split()
    assert path[1:] == [HOME, "http://a.test/ข่าว", "http://a.test/deep"]
    assert path[0] in ("http://a.test/", "http://also.test/")
    (row,) = csv.DictReader(crawled("why", "a.test/deep", "--csv").stdout.splitlines())
    assert len(row["path"].split()) == 4


def test_a_cycle_of_parents_ends_the_path(copy):
    with closing(sqlite3.connect(database.path_in(copy))) as db, db:
        db.execute(
            "UPDATE urls SET parent = (SELECT id FROM urls WHERE url LIKE '%deep') WHERE url = ?", [HOME]
        )
    assert len(ask(copy, "why", url="a.test/deep")[0].path) == 3


def test_answers_during_a_crawl_and_after_a_kill(web, yongyai):
    web.links("http://a.test/", "/slow", "/next")
    web.route("http://a.test/slow", lambda request: request.stall())
    crawler = yongyai.start(*crawl_words(web, "http://a.test/"), "--per-host", 1)
    web.wait_until(lambda: "http://a.test/slow" in web.requested())
    for _ in range(60):  # Until the next commit.
        if "being fetched now" in yongyai("why", "a.test/slow").stdout:
            break
    else:
        pytest.fail("the request in flight was never reported")
    assert {"running", "pages a second"} <= details(yongyai.workspace, "crawl").keys()
    assert "running" in ask(yongyai.workspace, "why", url="a.test/next")[0].advice

    crawler.kill()
    crawler.wait()
    assert "killed" in details(yongyai.workspace, "crawl")["not running"]
    (row,) = ask(yongyai.workspace, "why", url="a.test/slow")
    assert (row.outcome, row.reason) == ("queued", "it waits its turn")
    assert "resume" in row.advice


def test_a_crawl_that_gives_up_on_the_network_fails_and_says_so(yongyai):
    with Web() as web:
        web.links("http://a.test/", "/next")
        web.route("http://a.test/next", lambda request: request.stall())
        crawler = yongyai.start(*crawl_words(web, "http://a.test/"), "--max-outage", 1)
        web.wait_until(lambda: "http://a.test/next" in web.requested())
    assert "--max-outage" in crawler.communicate(timeout=20)[1]
    assert crawler.returncode == 1
    assert "network" in details(yongyai.workspace, "crawl")["not running"]


def test_status_never_takes_the_lock(crawled, monkeypatch):
    monkeypatch.delattr(fcntl, "flock")
    assert "not running" in details(crawled.workspace, "crawl")


@pytest.mark.parametrize("left", [(), ("-wal",), ("-wal", "-shm")], ids=["closed", "log", "log and index"])
def test_a_read_only_workspace_is_read_with_its_log(copy, tmp_path, left):
    frozen = tmp_path / "read only?"
    with closing(sqlite3.connect(database.path_in(copy))) as db:
        with db:
            db.execute("UPDATE urls SET reason = 'in the log' WHERE url = ?", [HOME])
        if not left:
            db.execute("PRAGMA wal_checkpoint")
        shutil.copytree(
            copy, frozen, ignore=shutil.ignore_patterns(*{"*-wal", "*-shm"} - {f"*{s}" for s in left})
        )
    files = sorted(frozen.iterdir())
    for path in (*files, frozen):
        path.chmod(0o555)
    # Root ignores permissions unless it gives that right up.
    prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    words = [*prefix, Path(sys.executable).with_name("yongyai"), "why", HOME, "-d", frozen]
    result = subprocess.run(words, capture_output=True, text=True, check=False)
    frozen.chmod(0o755)
    assert "in the log" in result.stdout, result.stderr
    assert sorted(frozen.iterdir()) == files


def test_page_gives_bytes_to_a_file_and_safe_text_to_a_terminal(crawled, tmp_path):
    with (tmp_path / "page").open("wb") as file:
        crawled("page", "a.test/ข่าว", stdout=file)
    assert (tmp_path / "page").read_bytes() == NEWS.encode("cp874")
    assert base64.b64decode(crawled.json("page", "a.test/ข่าว")["rows"][0]["content"]) == NEWS.encode("cp874")

    screen, terminal = pty.openpty()
    crawled("page", "a.test/ข่าว", stdout=terminal)
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as shown:
        assert shown.read(4096).decode().startswith("<title>ข่าว</title>\\x1b[2J")


def test_page_gives_its_main_text_in_utf8(crawled):
    assert crawled("page", "a.test/ข่าว", "--text").stdout.startswith("\x1b[2J")
    with pytest.raises(UsageError, match="ask for one of them"):
        ask(crawled.workspace, "page", url=HOME, text=True, headers=True)


def test_page_follows_redirects_but_its_headers_do_not(crawled):
    result = crawled("page", "a.test")
    assert "/secret" in result.stdout
    assert f"Redirected to {HOME}" in result.stderr
    assert crawled("page", "a.test", "--headers").stdout.startswith("HTTP/1.1 301")
    assert "HTTP 301" in ask(crawled.workspace, "page", url="loop.test")[0].notes[-1]


@pytest.mark.parametrize("database_is", ["kept", "lost", "damaged"])
def test_page_prefers_the_last_good_capture(copy, database_is):
    with repository.site_path(copy, "a.test").open("ab") as file:
        for status, body in ((200, b"newer"), (304, b""), (503, b"down")):
            file.write(webbase.pack(Capture(HOME, 2_000_000_000, status, b"", body)).member(file.tell(), 0))
        file.write(b"\x1f\x8b\x08torn")
    if database_is == "lost":
        database.path_in(copy).unlink()
    elif database_is == "damaged":
        database.path_in(copy).write_bytes(b"not a database" * 100)
    (row,) = ask(copy, "page", url=HOME)
    assert row.content == b"newer"
    assert "HTTP 503" in row.notes[0]


def test_errors_name_the_next_step(copy, yongyai):
    assert yongyai.json("page", "a.test/secret", status=1)["error"]["code"] == "not_found"
    with pytest.raises(UsageError, match="not a web address"):
        ask(copy, "why", url="mailto:x@a.test")
    with pytest.raises(NotFoundError, match="has no crawl"):
        ask(copy / "elsewhere", "status")
    database.path_in(copy).write_bytes(b"not a database" * 100)
    with pytest.raises(YongyaiError, match="delete it"):
        ask(copy, "status")


@pytest.mark.parametrize("question", CRAWL_QUESTIONS.values(), ids=CRAWL_QUESTIONS)
def test_each_question_and_column_is_documented(question):
    manual = (Path(__file__).parents[2] / "docs/monitoring.md").read_text()
    assert [word for word in (question.name, *columns(question.kinds)) if f"`{word}`" not in manual] == []
