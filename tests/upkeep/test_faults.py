"""Whichever write fails or is the last before a kill, the workspace opens and the same command finishes."""

import errno
import os
import re
import shutil
import sys
from contextlib import contextmanager
from itertools import count

import pytest

from crawler.storage import repository
from tests.graphbuild.records import write
from tests.upkeep.studies import SECRETS, Study, article
from yongyai import YongyaiError

_CHANGES = "os.rename", "os.remove", "os.truncate", "os.symlink", "sqlite3.connect"
_DRAFT = re.compile(r"\.build-|/search/\.\w+/")  # Within a snapshot or an index that is not yet published.
_watchers = []
sys.addaudithook(lambda event, arguments: _watchers and _watchers[0](event, arguments))


@contextmanager
def before_each_change(workspace, react):
    """Call `react` before each step that changes the workspace's lasting files."""

    def watch(event, arguments):
        is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        paths = (
            [str(path) for path in arguments[: 1 + (event == "os.rename")]]
            if is_write or event in _CHANGES
            else []
        )
        if any(path.startswith(str(workspace)) and not _DRAFT.search(path) for path in paths):
            _watchers.clear()
            react()
            _watchers.append(watch)

    _watchers.append(watch)
    try:
        yield
    finally:
        _watchers.clear()


@pytest.fixture(params=["forget", "add", "compact"])
def job(request, study, web, tmp_path):
    study.build(name="named")
    file = repository.site_path(study.folder, "a.test")
    write(file, [record.capture for record in repository.records(file)] * 2)
    (study.folder / "crawl.sqlite").unlink()
    study.crawl()
    study.build()
    study.build()
    web.route("http://c.test/", article("C", "http://a.test/"))
    (other := Study(tmp_path / "other", web)).crawl(["http://c.test/", "http://a.test/"], scope="seeds")
    return {
        "forget": lambda study: study.forget("x.test/hidden-path*", yes=True),
        "add": lambda study: study.add(other.folder),
        "compact": lambda study: study.compact(keep=1),
    }[request.param]


def titles(graph):
    return {graph.node(id).title for id in range(graph.num_nodes)}


def outcome(study):
    study.build(name="afterwards")
    pages = sorted(page.html for page in study.pages(graph="named"))
    records = sum(len(list(repository.records(file))) for file in repository.site_files(study.folder))
    return study.edges(), study.edges("named"), pages, records, bool(study.files_with(SECRETS[2]))


def test_a_kill_at_any_step_loses_nothing(study, job, web, tmp_path):
    """A copy made before a step is what a kill there would leave."""
    numbers, copies, others = (
        count(),
        {},
        {edge for edge in study.edges("named") if "x.test" not in edge[1] + edge[0]},
    )

    def copy():
        state = frozenset(
            (p, p.stat().st_size)
            for p in study.folder.rglob("*")
            if "sqlite-" not in p.name and p.exists() and not _DRAFT.search(str(p))
        )
        if state not in copies:
            copies[state] = shutil.copytree(study.folder, tmp_path / f"killed-{next(numbers)}", symlinks=True)

    with before_each_change(study.folder, copy):
        job(study)
    expected = outcome(study)
    assert len(copies) > 4
    for folder in copies.values():
        killed = Study(folder, web)
        assert others <= killed.edges("named") and killed.edges() and killed.status()
        if killed.forgotten():
            assert SECRETS[2] + " /hidden-path/1" not in titles(killed.graph(killed.build()))
        job(killed)
        assert outcome(killed) == expected


def test_a_full_disk_loses_nothing(study, job, web, tmp_path):
    spared = Study(shutil.copytree(study.folder, tmp_path / "spared", symlinks=True), web)
    job(spared)
    for last_step in count(step=3):
        steps = count()

        def fail(steps=steps, last_step=last_step):
            if next(steps) == last_step:
                raise OSError(errno.ENOSPC, "No space left on device")

        try:
            with before_each_change(study.folder, fail):
                job(study)
        except (OSError, YongyaiError):
            assert study.edges("named") and study.status()
        else:
            break
    assert last_step > 3 and outcome(study) == outcome(spared)
