"""Servers on loopback."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def serving(*command: object) -> Iterator[str]:
    """Run a server on a free port of loopback, and give its base URL once it listens."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    words = [*map(str, command), "--host", address[0], "--port", str(address[1])]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(ConnectionError), socket.create_connection(address):
                    break
                time.sleep(0.1)
            else:
                sys.exit(f"{words[0]} ended with status {server.returncode}")
            yield f"http://{address[0]}:{address[1]}"
        finally:
            server.terminate()
