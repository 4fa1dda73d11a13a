"""The `yongyai` command, run as a user runs it."""

import json
import os
import subprocess
import sys
from pathlib import Path


class Command:
    """Runs in `folder`, so the default workspace is `folder/data`."""

    def __init__(self, folder):
        self.folder = folder
        self.workspace = folder / "data"
        self._started = []

    def __call__(self, *args, status=0, input="", timeout_s=120, **options):
        """Run to the end, and check the exit status (unless None) and that no traceback was shown."""
        process = self.start(*args, stdin=subprocess.PIPE, **options)
        stdout, stderr = process.communicate(input, timeout_s)
        assert "Traceback" not in stderr, stderr
        assert status in (None, process.returncode), f"exit status {process.returncode}\n{stderr}"
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def json(self, *args, **options):
        return json.loads(self(*args, "--json", **options).stdout)

    def start(self, *args, env=(), **options):
        """Start it and return the Popen. It is killed at the end of the test if it still runs."""
        environment = {
            name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")
        }
        defaults = {"cwd": self.folder, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [Path(sys.executable).with_name("yongyai"), *map(str, args)],
            env=environment | dict(env),
            encoding="utf-8",
            **defaults | options,
        )
        self._started.append(process)
        return process

    def close(self):
        for process in self._started:
            with process:
                process.kill()
