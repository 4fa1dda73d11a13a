"""Real sites to work on: the HTML manuals that Debian packages."""

import subprocess
import sys
from pathlib import Path

from benchmarks.folders import DATA, scratch

# Host → its package, and its folder under usr/share/doc.
SITES = {
    "postgresql.test": ("postgresql-doc-15", "postgresql-doc-15/html"),
    "sqlite.test": ("sqlite3-doc", "sqlite3"),
    "django.test": ("python-django-doc", "python-django-doc/html"),
    "python.test": ("python3.11-doc", "python3.11/html"),
    "apache.test": ("apache2-doc", "apache2-doc/manual"),
}


def unpack(package: str) -> Path:
    """Return a folder with the package's files, downloading it the first time. Nothing is installed."""
    target = DATA / "debian" / package
    if not target.exists():
        with scratch() as folder:
            if subprocess.run(["apt-get", "download", "-qq", package], cwd=folder).returncode:
                sys.exit(f"Could not download {package}, a package of Debian 12; try `apt-get update`")
            subprocess.run(["dpkg", "-x", next(folder.glob("*.deb")), folder / "files"], check=True)
            target.parent.mkdir(exist_ok=True)
            (folder / "files").rename(target)
    return target


def sites_folder(sites: dict[str, tuple[str, str]] = SITES) -> Path:
    """Return a folder that holds each of the sites as HOST/path."""
    folder = DATA / "sites"
    folder.mkdir(parents=True, exist_ok=True)
    for host, (package, path) in sites.items():
        manual = unpack(package) / "usr/share/doc" / path
        if not (folder / host).is_symlink():
            (folder / host).symlink_to(".." / manual.relative_to(DATA))
    return folder


def page_paths() -> list[str]:
    """Return HOST/path for every HTML page of SITES."""
    folder = sites_folder()
    pages = (page for host in SITES for page in (folder / host).rglob("*.html") if page.is_file())
    return sorted(str(page.relative_to(folder)) for page in pages)
