"""A real Jupyter kernel, driven a cell at a time."""

import os
import signal
from contextlib import contextmanager

from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook


class Kernel:
    def __init__(self, client):
        self._client = client

    def run(self, code):
        """Run a cell and return all the text that it shows. An error in it raises CellExecutionError."""
        cells = self._client.nb.cells
        cells.append(new_code_cell(code))
        outputs = self._client.execute_cell(cells[-1], len(cells) - 1).outputs
        return "".join(output.get("text") or output.data["text/plain"] for output in outputs)

    def interrupt_when(self, pattern):
        """Press the stop button once, as soon as the line of live progress holds `pattern`."""
        process_message = self._client.process_message

        def watch(message, *cell):
            is_update = message["msg_type"] == "update_display_data"
            if is_update and pattern in message["content"]["data"]["text/plain"]:
                self._client.process_message = process_message
                os.killpg(self._client.km.provisioner.pgid, signal.SIGINT)  # As Jupyter does.
            return process_message(message, *cell)

        self._client.process_message = watch


@contextmanager
def notebook(folder, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    environment["IPYTHONDIR"] = str(folder / ".ipython")
    client = NotebookClient(new_notebook(), timeout=120)
    client.reset_execution_trackers()
    with client.setup_kernel(cwd=folder, env=environment | variables):
        yield Kernel(client)
