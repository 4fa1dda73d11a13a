"""The time and memory that a command takes, with all the processes it starts. Linux only."""

import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil

_SAMPLE_S = 0.1


@dataclass
class Usage:
    wall_s: float = 0.0
    cpu_s: float = 0.0  # Short by at most one sampling interval for each busy thread.
    peak_bytes: int = 0  # Anonymous memory. Pages shared after a fork count once for each process.


def measure(command: Sequence[object]) -> Usage:
    """Run a command to its end. If it fails, show its output and exit."""
    words = [str(word) for word in command]
    usage, ended = Usage(), threading.Event()
    started = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        sampler = threading.Thread(target=_sample, args=(psutil.Process(process.pid), usage, ended))
        sampler.start()
        try:
            output, _ = process.communicate()
            usage.wall_s = time.perf_counter() - started
        finally:
            ended.set()
            sampler.join()
    if process.returncode:
        sys.exit(f"{output}\n`{shlex.join(words)}` ended with status {process.returncode}")
    return usage


def _sample(root: psutil.Process, usage: Usage, ended: threading.Event) -> None:
    cpu_s: dict[psutil.Process, float] = {}
    with suppress(psutil.NoSuchProcess):
        while not ended.wait(_SAMPLE_S):
            anonymous_bytes = 0
            for process in (root, *root.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    memory, times = process.memory_info(), process.cpu_times()
                    anonymous_bytes += memory.rss - memory.shared
                    cpu_s[process] = times.user + times.system
            usage.cpu_s = sum(cpu_s.values())
            usage.peak_bytes = max(usage.peak_bytes, anonymous_bytes)
