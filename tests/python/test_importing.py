import subprocess
import sys

import pytest


def python(folder, code):
    return subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)


def test_the_import_is_light_and_a_folder_without_code_hides_nothing(tmp_path):
    (tmp_path / "api").mkdir()
    code = "import sys, yongyai; print(yongyai.UsageError.code, {'numpy', 'aiohttp'} & set(sys.modules))"
    assert python(tmp_path, code).stdout == "bad_request set()\n"


@pytest.mark.parametrize("file", ["crawler.py", "graphbuild.py", "api.py", "api/__init__.py"])
def test_a_users_module_that_hides_ours_is_named_and_not_run(tmp_path, file):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("print('ran')")
    result = python(tmp_path, "import yongyai")
    assert f"{tmp_path / file.removesuffix('/__init__.py')} hides yongyai's own package" in result.stderr
    assert result.stdout == ""


def test_so_is_one_that_only_a_worker_would_find(tmp_path):
    code = "import yongyai; study = yongyai.Workspace(); open('crawler.py', 'w').close(); study.build()"
    assert "crawler.py hides yongyai's own package" in python(tmp_path, code).stderr
