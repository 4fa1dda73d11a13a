import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.notebook import notebook
from tests.support.sites import static_sites

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The wheel's files. On PYTHONPATH they come before the checkout, so any that it lacks is missed."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    [wheel] = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "installed")
    return folder / "installed"


def test_the_demo_runs_from_the_wheel_alone(installed, yongyai):
    packages = {marker.parent.name for marker in installed.glob("*/py.typed")}
    assert packages == {"api", "crawler", "graphbuild", "yongyai"}
    explorer = {path.relative_to(ROOT) for path in ROOT.glob("api/explorer/**/*.*") if path.suffix != ".pyc"}
    assert [path for path in explorer if not (installed / path).exists()] == []

    demo = yongyai("demo", "--no-serve", "-d", "demo", env={"PYTHONPATH": str(installed)})

    assert "http://www.ministry.test/" in demo.stdout
    assert yongyai.json("stats", "-d", "demo")["rows"][0]["fetched"] > 200


def test_the_manuals_notebook_runs_from_the_wheel_on_real_thai_sites(
    installed, web, thai_sites, tmp_path, short_back_off_in_subprocesses
):
    first, *others = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert len(first.splitlines()) <= 10
    assert 'proxy="http://127.0.0.1:3128"' in first  # Without it, the test would reach for the real sites.
    web.route("*", static_sites(thai_sites))
    (tmp_path / "yongyai.toml").write_text("[crawl]\ndelay = 0")

    with notebook(tmp_path, PYTHONPATH=f"{installed}:{short_back_off_in_subprocesses}") as kernel:
        shown = kernel.run(first.replace("http://127.0.0.1:3128", web.proxy))
        assert str(installed) in kernel.run("yongyai.__file__")
        assert kernel.run("len(backlinks) > 0 and set(backlinks.anchor) >= {'ภาคเหนือ'}") == "True"
        for cell in others:
            kernel.run(cell)
        assert kernel.run("len(lengths) == study.stats()[0].fetched > 20") == "True"

    assert "Next: `build()`" in shown
    assert "Built graph" in shown
    assert "http://mebruce.github.io/9-temples_master/" in shown.partition("Built graph")[2]
