"""The time and memory that a command takes, with all the processes it starts. Linux only."""

import resource
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

YONGYAI = Path(sys.executable).with_name("yongyai")

_SAMPLE_S = 0.1


@dataclass
class Usage:
    wall_s: float = 0.0
    cpu_s: float = 0.0
    peak_bytes: int = 0  # Anonymous memory. Pages shared after a fork count once for each process.


def measure(command: Sequence[object]) -> Usage:
    """Run a command to its end. If it fails, show its output and exit."""
    words = [str(word) for word in command]
    usage, ended = Usage(), threading.Event()
    started, cpu_before_s = time.perf_counter(), _children_cpu_s()
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    ) as process:
        sampler = threading.Thread(target=_sample, args=(psutil.Process(process.pid), usage, ended))
        sampler.start()
        try:
            output, _ = process.communicate()
            usage.wall_s = time.perf_counter() - started
        finally:
            ended.set()
            sampler.join()
    usage.cpu_s = _children_cpu_s() - cpu_before_s
    if process.returncode:
        sys.exit(f"{output}\n`{shlex.join(words)}` ended with status {process.returncode}")
    return usage


def _children_cpu_s() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def _sample(root: psutil.Process, usage: Usage, ended: threading.Event) -> None:
    with suppress(psutil.NoSuchProcess):
        while not ended.wait(_SAMPLE_S):
            anonymous_bytes = 0
            for process in (root, *root.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    memory = process.memory_info()
                    anonymous_bytes += memory.rss - memory.shared
            usage.peak_bytes = max(usage.peak_bytes, anonymous_bytes)
