import gzip
import json
import os
import pty
import signal
import socket
from http.client import HTTPConnection

import pytest

from tests.api.sample import PAGES, webbase


def crawl(web, *words):
    return ("crawl", *words, "--proxy", web.proxy, "--delay", 0, "--workers", 1)


def test_a_crawl_reports_builds_and_names_the_next_command(yongyai, web):
    web.links("http://a.test/", "/b")
    web.links("http://a.test/b", "/")
    (yongyai.folder / "seeds.txt").write_text("a.test\nsomeone@a.test\n")
    (yongyai.folder / "yongyai.toml").write_text('[crawl]\nscope = "all"')
    result = yongyai(*crawl(web, "seeds.txt", "-d", "my crawl"))
    assert "seeds.txt, line 2" in result.stderr
    assert "Scope: all. Budget: 100,000 pages." in result.stderr
    assert "\x1b" not in result.stderr
    assert "Fetched 2 pages" in result.stdout
    assert "yongyai serve -d 'my crawl'" in result.stdout
    assert yongyai.json("stats", "-d", "my crawl")["rows"][0]["edges"] == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_crawl_keeps_its_pages_and_resumes(yongyai, web, number):
    web.links("http://a.test/", "/slow")
    web.route("http://a.test/slow", lambda request: request.stall())
    process = yongyai.start(*crawl(web, "a.test"))
    web.wait_until(lambda: "http://a.test/slow" in web.requested())
    process.send_signal(number)
    stdout, stderr = process.communicate(timeout=20)
    assert (process.returncode, stderr.splitlines()[-1][:8]) == (130, "Stopped.")
    assert "Built" not in stdout

    web.links("http://a.test/slow")
    assert "Next: `yongyai build`" in yongyai(*crawl(web, "--no-build")).stdout
    assert web.requested() == ["http://a.test/", "http://a.test/slow", "http://a.test/slow"]
    assert not (yongyai.workspace / "graphs").exists()


def test_a_terminal_sees_live_progress_and_a_second_crawler_is_refused(yongyai, web):
    web.route("http://a.test/", lambda request: request.stall())
    screen, terminal = pty.openpty()
    yongyai.start(*crawl(web, "a.test"), stderr=terminal, env={"TERM": "xterm"})
    os.close(terminal)
    seen = b""
    while b"\r0 pages, " not in seen:
        seen += os.read(screen, 1000)
    assert "another" in yongyai(*crawl(web, "a.test"), status=1).stderr.splitlines()[-1]
    os.close(screen)


def test_a_crawl_that_gets_nothing_fails_with_the_reasons(yongyai, web):
    web.robots("a.test", "User-agent: *\nDisallow: /")
    message = yongyai(*crawl(web, "a.test"), status=1).stderr.splitlines()[-1]
    assert "nothing could be fetched" in message
    assert "robots" in message


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["missing.txt"], 1, "missing.txt"),
        (["empty.txt"], 1, "empty.txt"),
        ([], 2, "no crawl to resume"),
        (["a.test", "--name", "a/b"], 2, "cannot name a graph"),
    ],
)
def test_a_crawl_that_cannot_start_leaves_no_workspace(yongyai, web, words, status, message):
    (yongyai.folder / "empty.txt").touch()
    (line,) = yongyai(*crawl(web, *words), status=status).stderr.splitlines()
    assert message in line
    assert not yongyai.workspace.exists()


def test_a_build_names_a_damaged_file_and_uses_the_rest(yongyai):
    members = [gzip.compress(webbase({url: html})) for url, html in PAGES.items()]
    (yongyai.folder / "torn.gz").write_bytes(members[0] + members[1][:40])
    result = yongyai("build", "torn.gz", "--workers", 1)
    assert f"torn.gz: damaged at offset {len(members[0])}" in result.stderr
    assert "3 nodes (1 fetched), 2 edges" in result.stdout


def test_the_server_answers_on_loopback_as_the_command_does(ask):
    server = ask.start("serve", "--port", 0)
    address = server.stdout.readline().split("http://")[1].strip()
    assert address.startswith("127.0.0.1:")
    connection = HTTPConnection(address)
    connection.request("GET", "/api/v1/backlinks?url=www.a.test")
    assert json.load(connection.getresponse()) == ask.json("backlinks", "www.a.test")
    server.terminate()
    assert server.wait(20) == 0
    connection.close()


def test_a_busy_port_gets_one_message(ask):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        (line,) = ask("serve", "--port", taken.getsockname()[1], status=1).stderr.splitlines()
    assert "already in use" in line


def test_the_demo_runs_twice_and_keeps_to_itself(yongyai, web):
    (yongyai.workspace / "repository").mkdir(parents=True)
    assert "real crawl" in yongyai("demo", "--no-serve", "-d", "data", status=2).stderr
    first, second = (yongyai("demo", "--no-serve").stdout.partition("top pages")[2] for _ in range(2))
    assert ".test/" in first
    assert first == second
    assert not list((yongyai.workspace / "repository").iterdir())
    assert "sample web" in yongyai(*crawl(web, "a.test", "-d", "data/demo"), status=2).stderr
