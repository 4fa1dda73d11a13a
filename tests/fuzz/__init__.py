"""Fuzz targets: functions that take any bytes and assert what must hold of a parser.

Each module here has `TARGETS`, which maps its functions to their seed inputs. The suite runs the seeds,
and `python -m tests.fuzz NAME` goes on from them with atheris.
"""

import pkgutil
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import NamedTemporaryFile


def targets():
    """Each target's function and seeds, by name."""
    names = (found.name for found in pkgutil.iter_modules(__path__))
    modules = (import_module(f"{__name__}.{name}") for name in names if not name.startswith(("_", "test_")))
    return {run.__name__: (run, seeds) for module in modules for run, seeds in module.TARGETS.items()}


@contextmanager
def saved(data, suffix=""):
    """The path of a file that holds the data for a while."""
    with NamedTemporaryFile(suffix=suffix) as file:
        file.write(data)
        file.flush()
        yield Path(file.name)
