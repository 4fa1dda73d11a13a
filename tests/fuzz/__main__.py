"""`python -m tests.fuzz NAME [libFuzzer options]` fuzzes one target for a minute. It needs atheris."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

from tests.fuzz import targets

# numba cannot compile an instrumented function, so only the parsers in plain Python guide the search.
with atheris.instrument_imports(
    include=["crawler", "api", "graphbuild"], exclude=["graphbuild.storage.compressed"]
):
    known = targets()
if len(sys.argv) < 2 or sys.argv[1] not in known:
    sys.exit(f"{__doc__}\nNAME is one of: {', '.join(known)}")
run, seeds = known[sys.argv[1]]
with TemporaryDirectory() as corpus:
    for number, seed in enumerate(seeds):
        Path(corpus, str(number)).write_bytes(seed)
    options = ["-max_total_time=60", "-timeout=5", "-print_final_stats=1", *sys.argv[2:]]
    atheris.Setup([sys.argv[0], corpus, *options], atheris.instrument_func(run))
    atheris.Fuzz()
