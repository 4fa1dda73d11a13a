"""`yongyai serve`."""

import asyncio
from pathlib import Path

import uvloop

from api.cli.signals import on_stop_signal
from api.cli.terminal import say
from api.server import PREFIX, listening
from api.settings import ServeSettings
from api.snapshots import NoGraphError, Snapshots


def serve(workspace: Path, settings: ServeSettings) -> None:
    uvloop.run(_serve(Snapshots(workspace), settings))


async def _serve(snapshots: Snapshots, settings: ServeSettings) -> None:
    try:
        subject = f"graph {snapshots.get().name}"
    except NoGraphError as error:
        say(f"Waiting for a first build: {error}")
        subject = "nothing yet"
    stopped = asyncio.Event()
    with on_stop_signal(stopped.set):
        async with listening(snapshots, settings) as base:
            print(f"Serving {subject} at {base}", flush=True)
            say(f"Try: curl '{base}{PREFIX}pagerank?limit=5'    Ctrl-C stops the server.")
            await stopped.wait()
