"""Over 200,000 real pages, none of them counted twice: the HTML of Debian's documentation packages."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks import debian, repositories
from crawler.common import urls
from crawler.storage import webbase
from crawler.storage.capture import Capture

_MANUALS = """
    cppreference-doc-en-html debian-handbook fp-docs-3.2.2 ghc-doc lazarus-doc-2.2 libboost1.81-doc
    libstdc++-12-doc linux-doc-6.1 openjdk-17-doc petsc3.18-doc python-pandas-doc python-scipy-doc
    python-statsmodels-doc qtbase5-doc-html racket-doc rust-doc
"""
_LANGUAGES = "ca cs da de el en-us es et eu fi fr gl hi hu id it ja km ko nl pl pt ru sl sv tr vi zh-cn"
PACKAGES = [*_MANUALS.split(), *(f"libreoffice-help-{language}" for language in _LANGUAGES.split())]
HELD_BACK = 100  # Every hundredth page is for a later update.


def write(workspace: Path) -> None:
    """Write a repository with a site for each package, and `later/` with the pages that are held back."""
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(_write_site, workspace), PACKAGES))


def _write_site(workspace: Path, package: str) -> None:
    site, folder = f"{package.replace('+', 'p')}.test", debian.unpack(package)
    files = [file for file in sorted(folder.rglob("*.html")) if file.is_file() and not file.is_symlink()]

    def pages(chosen: list[Path]) -> Iterator[webbase.Packed]:
        for file in chosen:
            if url := urls.address(f"http://{site}/{file.relative_to(folder).as_posix()}"):
                yield webbase.pack(Capture(url, 0, 200, repositories.HEAD, file.read_bytes()))

    (workspace / "later/repository").mkdir(parents=True, exist_ok=True)
    repositories.append(workspace / "later", site, pages(files[::HELD_BACK]))
    del files[::HELD_BACK]
    repositories.append(workspace, site, pages(files))
    shutil.rmtree(folder)
