"""`yongyai serve`."""

import gc
import logging
import re
from collections.abc import Mapping
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import uvloop

from api.asking.snapshots import NoGraphError
from api.explorer.owner import sign_in_key
from api.http.access import secret_of
from api.http.openapi import PREFIX
from api.http.server import listening
from api.live.service import Service
from api.settings import ServeSettings, Settings
from api.workspace.demo_mark import refuse_demo
from api.workspace.plan import Plan
from crawler.common.errors import UsageError
from crawler.seeds.lists import Seeds
from yongyai.work.console import TERMINAL, say
from yongyai.work.crawl import list_entities, load_seeds, opening
from yongyai.work.stopping import OnStop, run_stoppable

_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 24 * 3600, "w": 7 * 24 * 3600}


def serve_command(workspace: Path, typed: Mapping[str, Any]) -> None:
    plan = Plan.of(workspace, typed, TERMINAL.list_flags)
    own = Settings(typed, workspace).get(ServeSettings)
    every_s = None if own.refresh_every is None else _seconds(own.refresh_every)
    seeds = None
    if own.seeds or every_s or plan.crawl.refresh or plan.new_topic:
        seeds = load_seeds(own.seeds, TERMINAL, plan.new_topic)
        refuse_demo(workspace)
        uvloop.run(_check_crawl(plan, seeds))
    service = Service(plan, every_s)
    if seeds is not None:
        service.add_seeds(seeds.urls)
    run_stoppable(partial(serve, service, own))


async def serve(service: Service, settings: ServeSettings, on_stop: OnStop) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("api").setLevel(logging.INFO)
    try:
        subject = f"graph {service.snapshots.get().name}"
    except NoGraphError:
        if settings.seeds:
            say("Waiting for a first build.")
        else:
            say(f"{service.workspace} has no graph yet; -d names another workspace.")
        subject = "nothing yet"
    gc.freeze()  # So that the collection after each crawl need not look through the libraries.
    on_stop(service.stop)
    async with listening(service, settings) as base:
        print(f"Serving {subject} at {base}", flush=True)
        say(f"Open it in a browser, or try: curl '{base}{PREFIX}pagerank?limit=5'    Ctrl-C stops it.")
        say(_reach(base, settings.public_url))
        if secret := secret_of(service.workspace):
            home = (settings.public_url or base.replace("//0.0.0.0:", "//127.0.0.1:")).strip().rstrip("/")
            say("To crawl from a browser, sign in within an hour. Keep this link to yourself:")
            say(f"{home}/signin#{sign_in_key(secret)}")
        await service.run()


async def _check_crawl(plan: Plan, seeds: Seeds) -> None:
    """Fail now, and not in the background, if the crawl cannot start."""
    async with plan.open() as crawl:
        list_entities(crawl, seeds, TERMINAL)
        say(opening(plan))


def _reach(base: str, public_url: str | None) -> str:
    """How other people get to the server.

    >>> _reach("http://0.0.0.0:8080", None)
    "Others can open port 8080 at this machine's IP address, or at a name given in --public-url."
    """
    url = urlsplit(base)
    if public_url:
        return f"Others can open {public_url}, once that leads here."
    if ip_address(url.hostname or "").is_loopback:
        return "Only this machine can reach it. --host 0.0.0.0 lets anyone on your network ask."
    return (
        f"Others can open port {url.port} at this machine's IP address, or at a name given in --public-url."
    )


def _seconds(text: str) -> float:
    found = re.fullmatch(r"\s*(\d{1,9}(?:\.\d+)?)\s*(s|sec|m|min|h|hour|d|day|w|week)s?\s*", text.lower())
    if not (found and float(found[1])):
        raise UsageError(
            f"--refresh-every cannot be {text[:40]!r}; give a time with its unit, like 30d or 12h"
        )
    return float(found[1]) * _UNITS_S[found[2][0]]
