"""A pytest plugin that keeps idle worker processes for the next crawl or build in the test's own process.

Starting a worker costs more than most tests' work. These are the product's workers all the same: tasks are
pickled, limits hold, and one that is closed amid a task is killed. Commands start their own, and so does a
test marked `fresh_workers`.
"""

import os
import sys
import threading
from pathlib import Path

import pytest

from crawler.common.errors import YongyaiError
from crawler.common.workers import Worker


class Spares:
    """Idle workers, of use while the folder, the environment and the path are those they started with."""

    def __init__(self):
        self._idle = {False: [], True: []}  # By whether they take turns at large tasks.
        self._surroundings = None
        self._large_turn = threading.Lock()
        self._lock = threading.RLock()

    def lend(self, nicer, large_turn=None):
        """Stands in for `Worker`. None is nice: beside other tests, it would hardly get to run."""
        environment = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
        surroundings = Path.cwd(), environment, list(sys.path)
        with self._lock:
            if surroundings != self._surroundings:
                self.close()
                self._surroundings = surroundings
            idle = self._idle[large_turn is not None]
            worker = idle.pop() if idle else Worker(0, large_turn and self._large_turn)

        def give_back():
            with self._lock:
                if surroundings == self._surroundings:
                    idle.append(worker)
                else:
                    worker.close()

        return Loan(worker, give_back)

    def close(self):
        with self._lock:
            self._surroundings = None
            for idle in self._idle.values():
                while idle:
                    idle.pop().close()


class Loan:
    def __init__(self, worker, give_back):
        self._worker, self._give_back = worker, give_back
        self._sound, self._closed = True, False
        self._lock = threading.Lock()

    def run(self, task):
        with self._lock:
            if self._closed:
                raise YongyaiError("the worker is closed")
            self._sound = False
        result = self._worker.run(task)
        self._sound = True
        return result

    def close(self):
        with self._lock:
            if self._closed:
                return
            self._closed = True
            if self._sound:
                self._give_back()
            else:  # It is amid a task, or its last one failed.
                self._worker.close()


def pytest_configure(config):
    config.addinivalue_line("markers", "fresh_workers: starts and ends its own worker processes")


@pytest.fixture(scope="session", autouse=True)
def warm_workers():
    spares = Spares()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("crawler.common.workers.Worker", spares.lend)
        yield
    spares.close()


@pytest.fixture(autouse=True)
def fresh_workers(request, monkeypatch):
    if request.node.get_closest_marker("fresh_workers"):
        monkeypatch.setattr("crawler.common.workers.Worker", Worker)
