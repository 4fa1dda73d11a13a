import pytest
from nbclient.exceptions import CellExecutionError

from tests.support.notebook import notebook

IS_IDLE = "psutil.Process().children() == []"


def test_an_interrupted_crawl_or_build_leaves_nothing_behind_and_goes_on(web, tmp_path):
    web.links("http://a.test/", "/slow")
    web.route("http://a.test/slow", lambda request: request.stall())

    with notebook(tmp_path) as kernel:
        kernel.run("import psutil, yongyai; study = yongyai.Workspace()")
        kernel.interrupt_when("1 page,")
        with pytest.raises(CellExecutionError, match="KeyboardInterrupt"):
            kernel.run(f"study.crawl('a.test', proxy='{web.proxy}', delay=0)")
        assert kernel.run(IS_IDLE) == "True"
        assert kernel.run("study.status()[0].name") == "'not running'"

        web.links("http://a.test/slow", "/")
        assert "Fetched 1 page" in kernel.run("study.crawl(delay=0)")

        # So small a build could be over before the interrupt arrives.
        kernel.run("import time; from graphbuild.stages import pipeline; rank = pipeline.rank")
        kernel.run("pipeline.rank = lambda *given: time.sleep(2) or rank(*given)")
        kernel.interrupt_when("%")
        with pytest.raises(CellExecutionError, match="KeyboardInterrupt"):
            kernel.run("study.build(name='cut')")
        assert kernel.run(IS_IDLE) == "True"
        assert [path.name for path in (tmp_path / "data/graphs").iterdir()] == [".lock"]
        kernel.run("pipeline.rank = rank")
        assert "2 nodes" in kernel.run("study.build()")

    assert web.requested().count("http://a.test/") == 1
