"""Running an event loop that Ctrl-C stops between two of its steps, and never in the middle of one."""

import asyncio
import signal
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

import uvloop

T = TypeVar("T")

OnStop = Callable[[Callable[[], None]], None]  # Takes the function to call when the user wants to stop.


def run_stoppable(work: Callable[[OnStop], Coroutine[Any, Any, T]]) -> T:
    """Run `work` on a new event loop, even if the caller is inside another, as in Jupyter."""
    loop = uvloop.new_event_loop()
    going = loop.create_future()  # Cancelled to ask for a stop.

    def stop(*_: object) -> None:
        with suppress(RuntimeError):  # The loop has ended already.
            loop.call_soon_threadsafe(going.cancel)

    main = work(lambda react: going.add_done_callback(lambda _: react()))
    run = partial(uvloop.run, main, loop_factory=lambda: loop)
    with ExitStack() as stack:
        for number in _stop_signals():
            stack.callback(signal.signal, number, signal.signal(number, stop))
        if asyncio._get_running_loop() is None:
            return run()
        thread = stack.enter_context(ThreadPoolExecutor(1))  # One thread cannot run two loops.
        stack.callback(stop)
        return thread.submit(copy_context().run, run).result()


def _stop_signals() -> list[int]:
    if threading.current_thread() is not threading.main_thread():
        return []
    # SIGTERM is ours only where it is set to act as Ctrl-C does, as on the command line.
    is_ours = signal.getsignal(signal.SIGTERM) is signal.default_int_handler
    return [signal.SIGINT, signal.SIGTERM] if is_ours else [signal.SIGINT]
