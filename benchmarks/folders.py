"""Where the benchmarks keep their data: benchmarks/data, or BENCH_DIR."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DATA = Path(os.environ.get("BENCH_DIR") or Path(__file__).parent / "data").resolve()


@contextmanager
def scratch() -> Iterator[Path]:
    """Lend an empty folder. It is not in /tmp, which may be held in memory."""
    DATA.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=DATA) as folder:
        yield Path(folder)
