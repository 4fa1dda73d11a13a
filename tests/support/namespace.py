"""Running in a network namespace that has only loopback, where 127.0.0.1 is the name server. Linux only."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

_MARK = "YONGYAI_IN_NAMESPACE"
_SET_UP = """
ip link set lo up
mount --bind "$1/resolv.conf" /etc/resolv.conf
if [ -e /etc/nsswitch.conf ]; then mount --bind "$1/nsswitch.conf" /etc/nsswitch.conf; fi
if [ -d /run/nscd ]; then mount -t tmpfs none /run/nscd; fi  # It would look names up outside.
shift
exec "$@"
"""


def is_inside():
    # Some kernels put idle tunnel devices in every namespace, so it is the routes that tell.
    if _MARK not in os.environ:
        return False
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes, f"{_MARK} is set, but there are routes beyond loopback"
    return True


def run(command, *, resolver_options="", **options):
    """Run a command in a new namespace, without the environment's proxies. `options` are for subprocess."""
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    environment |= {_MARK: "1", "RES_OPTIONS": resolver_options}
    environment["PATH"] += ":/usr/sbin:/sbin"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "resolv.conf").write_text("nameserver 127.0.0.1\nsearch .\n")
        Path(folder, "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: dns\n")
        unshare = "unshare", "-mn" if os.geteuid() == 0 else "-rmn", "sh", "-ec", _SET_UP, "sh", folder
        return subprocess.run([*unshare, *map(str, command)], env=environment, check=False, **options)


def enter(module):
    """Return only in a namespace. Outside, run a program's module again in one, and exit as it does."""
    if not is_inside():
        sys.exit(obstacle() or run([sys.executable, "-m", module, *sys.argv[1:]]).returncode)


@cache
def obstacle():
    """Say why there can be no namespace here, if there cannot."""
    if not shutil.which("unshare"):
        return "network namespaces need Linux and its unshare command"
    tried = run(["true"], capture_output=True, text=True)
    return f"cannot set up a network namespace: {tried.stderr.strip()}" if tried.returncode else ""
