"""How a process of our own, a command or a worker, is set up. A user's Python is left as it is."""

import gc
import sys


class _WithoutPandas:
    """Nothing here uses pandas, but pyarrow would load it if it could, which takes a quarter of a second."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("this process does without pandas", name=name)


def set_up() -> None:
    gc.set_threshold(50_000)  # At the default of 700, collections take a tenth of a busy process's time.
    sys.meta_path.insert(0, _WithoutPandas())
