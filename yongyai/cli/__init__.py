"""The `yongyai` command. Results go to stdout; progress and errors go to stderr."""

import errno
import io
import os
import signal
import sys

from crawler.common import process
from crawler.common.errors import UsageError, YongyaiError
from yongyai.work.console import say

DONE, FAILED, WRONG_USAGE, INTERRUPTED = 0, 1, 2, 130

_FREE_SPACE = "what was stored is safe; free some disk space and run the command again"
_ADVICE = {
    errno.ENOSPC: _FREE_SPACE,
    errno.EDQUOT: _FREE_SPACE,
    errno.EFBIG: "what was stored is safe; raise `ulimit -f` or use another disk",
    errno.EACCES: "check its permissions, or choose another workspace with -d",
    errno.EROFS: "choose a place that can be written to, with -d or -o",
    errno.EMFILE: "raise `ulimit -n` and run the command again",
}


def main() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    process.set_up()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin, and nothing here needs them.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        from yongyai.cli.commands import run  # Slow enough for a Ctrl-C to land in it.

        run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        say("Stopped. What was stored is safe; run the same command to go on.")
        return INTERRUPTED
    except YongyaiError as error:
        return _fail(error)
    except OSError as error:
        _drain_stdout()
        # A reader that has seen enough, such as `head`, is no failure.
        return DONE if isinstance(error, BrokenPipeError) else _fail(_worded(error))
    return DONE


def _worded(error: OSError) -> YongyaiError:
    place = f"{error.filename}: " if error.filename else ""
    advice = _ADVICE.get(error.errno or 0, "put that right and run the command again")
    return YongyaiError(f"{place}{error.strerror or error}; {advice}")


def _fail(error: YongyaiError) -> int:
    say(f"yongyai: {error}")
    if "--json" in sys.argv:
        from api.asking.formats import error_json

        print(error_json(error.code, str(error)).decode())
        _drain_stdout()
    return WRONG_USAGE if isinstance(error, UsageError) else FAILED


def _drain_stdout() -> None:
    """Flush stdout, or give it up, so that Python does not fail on it again as it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
