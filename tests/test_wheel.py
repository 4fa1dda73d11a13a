import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_demo_runs_from_the_wheel_alone(tmp_path, yongyai):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "installed")
    packages = {marker.parent.name for marker in tmp_path.glob("installed/*/py.typed")}
    assert packages == {"api", "crawler", "graphbuild", "yongyai"}
    explorer = {path.relative_to(ROOT) for path in ROOT.glob("api/explorer/**/*.*") if path.suffix != ".pyc"}
    assert [path for path in explorer if not (tmp_path / "installed" / path).exists()] == []

    # PYTHONPATH comes before the checkout's editable install, so a file the wheel lacks is missed.
    demo = yongyai("demo", "--no-serve", "-d", "demo", env={"PYTHONPATH": str(tmp_path / "installed")})

    assert "http://www.ministry.test/" in demo.stdout
    assert yongyai.json("stats", "-d", "demo")["rows"][0]["fetched"] > 200
