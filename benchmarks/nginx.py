"""nginx on loopback. It answers for any host from local files, so as a proxy it lets nothing out."""

import getpass
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from benchmarks.folders import scratch

_ECHO_MODULE = Path("/usr/lib/nginx/modules/ngx_http_echo_module.so")
_CONFIG = r"""
load_module {echo_module};
daemon off;
user {user};
pid nginx.pid;
worker_rlimit_nofile 16384;
events {{ worker_connections 12000; }}
http {{
    types {{ text/html html; text/plain txt; }}
    default_type application/octet-stream;
    sendfile on;
    keepalive_requests 1000000;
    log_not_found off;
    log_format tabs '$msec\t$request_time\t$host\t$request_uri\t$status\t$sent_http_content_type\t'
                    '$body_bytes_sent';
    access_log access.log tabs buffer=256k;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    server {{
        listen 127.0.0.1:{port} backlog=4096;
        absolute_redirect off;
        {directives}
    }}
}}
"""


class Request(NamedTuple):
    start_ms: int
    end_ms: int
    host: str
    path: str
    is_page: bool  # The answer was 200 and HTML.
    body_bytes: int


@dataclass
class Server:
    url: str
    log: list[Request] = field(default_factory=list)  # Filled when the server stops.


@contextmanager
def serve(directives: str) -> Iterator[Server]:
    """Run one worker with these directives in its `server` block."""
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    if not (program and _ECHO_MODULE.exists()):
        sys.exit("This benchmark needs nginx: apt-get install nginx libnginx-mod-http-echo")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = Server(f"http://127.0.0.1:{port}")
    config = _CONFIG.format(
        echo_module=_ECHO_MODULE, user=getpass.getuser(), port=port, directives=directives
    )
    with scratch() as folder:
        (folder / "nginx.conf").write_text(config)
        with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
            try:
                while not (folder / "nginx.pid").exists():  # It is written once the port is open.
                    if process.poll() is not None:
                        sys.exit("nginx did not start")
                    time.sleep(0.01)
                yield server
            finally:
                process.terminate()
        server.log.extend(map(_parse, (folder / "access.log").read_text().splitlines()))


def _parse(line: str) -> Request:
    end_s, duration_s, host, path, status, content_type, body_bytes = line.split("\t")
    end_ms = round(float(end_s) * 1000)
    is_page = status == "200" and content_type.startswith("text/html")
    return Request(end_ms - round(float(duration_s) * 1000), end_ms, host, path, is_page, int(body_bytes))
