"""A pytest plugin that runs the tests marked `isolated` in a network namespace.

A second pytest runs there, and each test out here takes on the result of its twin.
"""

import sys
import tempfile
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support import namespace


def pytest_configure(config):
    config.addinivalue_line("markers", "isolated: runs in a network namespace that has only loopback")


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if namespace.is_inside() or not pyfuncitem.get_closest_marker("isolated"):
        return None
    if reason := namespace.obstacle():
        pytest.skip(reason)
    chosen = tuple(item.nodeid for item in pyfuncitem.session.items if item.path == pyfuncitem.path)
    result = _run_inside(chosen, pyfuncitem.config.rootpath)[pyfuncitem.name]
    for failure in (*result.iter("failure"), *result.iter("error")):
        pytest.fail(failure.text, pytrace=False)
    for skipped in result.iter("skipped"):
        pytest.skip(skipped.get("message"))
    return True


@cache
def _run_inside(tests, root):
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.xml")
        options = f"--junitxml={results}", f"--basetemp={folder}/tests", "-p", "no:cacheprovider"
        done = namespace.run(
            [sys.executable, "-m", "pytest", *options, *tests],
            resolver_options="timeout:1 attempts:1",
            cwd=root,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED), (
            done.stdout + done.stderr
        )
        return {case.get("name"): case for case in ElementTree.parse(results).iter("testcase")}
