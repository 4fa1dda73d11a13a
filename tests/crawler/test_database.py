"""The crawl's database: its older format, its errors, and where it may lie."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from api.monitoring.status import status
from api.monitoring.why import why
from crawler.frontier import database
from crawler.reasons import WORDINGS, Code, words
from crawler.report import reading

FIXTURES = Path(__file__).parents[1] / "fixtures"
A = "http://a.test/"
# Each sentence that format 1 could hold.
SENTENCES = """out of scope|not Thai
another owner's path on a shared platform|the domain's page budget is spent
the domain's host budget is spent|links to a domain of too many hosts|too many sitemaps|too many redirects
too deep|excluded by a pattern|not included by a pattern|trap: endless numbered pages|trap: repeating path
trap: repeating query|disallowed by robots.txt|Crawl-delay over 120 s|asked for a pause|bad host name
private address|host name not found|connection refused|cannot connect|connection dropped|TLS error
no answer in time|protocol error|undecodable content encoding|unusable URL|cannot reach the proxy
the proxy refused|the proxy wants a password|HTTP 404|HTTP 429 with Retry-After|blocked (HTTP 401 or 403)
body cut: too large|body cut: too slow|body cut: incomplete|not HTML|TLS unverified|defeated the parser
sitemap cut: too long|asks not to be followed|redirects to itself|robots.txt: body cut|http: cannot connect
https: robots.txt: HTTP 503|found nearer to a seed""".replace("\n", "|").split("|")


def unpack(version, workspace):
    shutil.unpack_archive(FIXTURES / f"format-{version}/workspace.tar.xz", workspace)
    return closing(sqlite3.connect(database.path_in(workspace)))


def facts(workspace):
    rows = status(workspace).read(0, 999)
    return [(fact.section, fact.name, fact.count, fact.detail) for fact in rows if fact.section != "crawl"]


@pytest.mark.parametrize("converted", [False, True])
def test_each_sentence_of_format_1_becomes_its_code(tmp_path, converted):
    with unpack(1, tmp_path) as db, db:
        db.executemany(
            "INSERT INTO urls (url, site, role, depth, redirects, repeats, priority, state, reason) "
            "VALUES (?, 0, 'page', 1, 0, 0, 1, 3, ?)",
            [(f"{A}{number}", sentence) for number, sentence in enumerate(SENTENCES)],
        )
    if converted:
        database.open_for_crawl(tmp_path).close()
    with reading(tmp_path) as report:
        reasons = [report.entry(f"{A}{number}").reason for number in range(len(SENTENCES))]
    assert [words(reason) for reason in reasons[:-1]] == SENTENCES[:-1] and reasons[-1] == Code.REREAD
    assert {reason.partition(":")[0] for reason in reasons} <= set(Code)


def test_format_1_is_read_untouched_and_says_the_same_once_converted(tmp_path):
    with unpack(1, tmp_path):
        stored = database.path_in(tmp_path).read_bytes()
    before = facts(tmp_path)
    assert {("urls", "failed", 1, "HTTP 403"), ("urls", "queued", 2, "")} <= set(before)
    assert database.path_in(tmp_path).read_bytes() == stored
    with closing(database.open_for_crawl(tmp_path)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (2,)
    assert facts(tmp_path) == before


def test_format_2_is_read_and_resumed(web, crawl):
    with unpack(2, crawl.workspace):
        assert {("urls", "failed", 1, "HTTP 403"), ("missed", "b.test", 1, "HTTP 403")} <= set(
            facts(crawl.workspace)
        )
    crawl(f"{A}new")
    assert f"{A}new" in web.requested() and A not in web.requested()


def test_rewording_a_reason_changes_nothing_else(web, crawl, monkeypatch):
    for code in Code:
        monkeypatch.setitem(WORDINGS, code.value, "reworded")
    web.links(A, "/gone", "http://sites.google.com/view/other")
    crawl(A, "http://sites.google.com/view/ours", scope="seeds")
    [gone] = why(crawl.workspace, f"{A}gone").read(0, 1)
    assert (gone.outcome, gone.reason, gone.code) == ("failed", "reworded: 404", "status:404")
    assert "the page is missing" in gone.advice
    [other] = why(crawl.workspace, "http://sites.google.com/view/other").read(0, 1)
    assert (other.outcome, other.advice) == ("skipped", "give it as a seed, or crawl with --scope all")


def test_a_mistake_in_sql_does_not_advise_deleting_the_database(crawl):
    crawl(A)
    with pytest.raises(sqlite3.OperationalError, match="no such column"), reading(crawl.workspace) as report:
        report._db.execute("SELECT misspelt FROM urls")


@pytest.mark.parametrize(("file_system", "journal"), [("ext4", "wal"), ("nfs4", "delete")])
def test_the_write_ahead_log_is_kept_off_network_file_systems(web, crawl, monkeypatch, file_system, journal):
    mounts = [("/", "ext4"), (str(crawl.workspace.parent), file_system), (f"{crawl.workspace}-other", "cifs")]
    partitions = [SimpleNamespace(mountpoint=folder, fstype=kind) for folder, kind in mounts]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: partitions)
    web.links(A, "/1")
    assert crawl(A).pages == 2
    assert ("urls", "fetched", 1, "") in facts(crawl.workspace)
    with closing(sqlite3.connect(database.path_in(crawl.workspace))) as db:
        assert db.execute("PRAGMA journal_mode").fetchone() == (journal,)
