"""Compiling kernels. Numba is slow to import, so import a module of kernels only when it is needed."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import TypeVar, cast

HAS_NUMBA = find_spec("numba") is not None  # It has no wheel for Intel Macs.

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first call, to serial code that releases the GIL, and keep the code on disk if possible.

    Not `parallel=True`, which aborts the process when two threads call it at once.
    """
    import numba

    try:
        compiled = numba.njit(nogil=True, error_model="numpy", cache=True)(function)
    except RuntimeError:  # No cache folder is writable, so each process compiles for itself.
        compiled = numba.njit(nogil=True, error_model="numpy")(function)
    return cast(Function, compiled)
