"""Our packages have common names, so a user's own `crawler.py` or `api/` can hide one."""

import sys
from importlib.machinery import PathFinder
from pathlib import Path

_PACKAGES = "crawler", "graphbuild", "api"


def refuse_shadowing() -> None:
    """Raise ImportError if this process has imported a stranger, or if a worker process would.

    Workers search `sys.path` afresh, and so find a file that was made after this process had started.
    """
    installed = Path(__file__).resolve().parents[2]
    for name in _PACKAGES:
        for spec in getattr(sys.modules.get(name), "__spec__", None), PathFinder.find_spec(name):
            if spec is None or spec.origin is None:  # A folder without `__init__.py` hides nothing.
                continue
            found = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
            if (found / "__init__.py").resolve() != (installed / name / "__init__.py").resolve():
                raise ImportError(
                    f"{found} hides yongyai's own package `{name}`; "
                    "rename it or work in another folder, and then restart Python",
                    name=name,
                    path=str(found),
                )
