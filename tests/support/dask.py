"""A real Dask scheduler and workers, bound to loopback."""

import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from distributed import Client

LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


@contextmanager
def dask_cluster(workers):
    """Yield the scheduler's address and the processes of its one-thread workers."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:

        def start(*words):
            command = [Path(sys.executable).with_name("dask"), *words, *LOOPBACK]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", str(port))
        started = [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(workers)]
        with Client(address, timeout=60, set_as_default=False) as client:
            deadline = time.monotonic() + 60
            while len(client.nthreads()) < workers and time.monotonic() < deadline:
                time.sleep(0.05)
        yield address, started
