"""Steering the service. Each command returns at once."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct

from api.asking.lookup import addresses
from api.asking.query import MAX_LIMIT
from api.live.service import Service
from crawler.common.errors import UsageError
from crawler.seeds.mentions import as_seed


class Nothing(Struct):
    pass


class NewSeeds(Struct):
    urls: Annotated[
        list[str], Meta(description="The URLs to crawl from.", min_length=1, max_length=MAX_LIMIT)
    ]


class Command(NamedTuple):
    description: str
    act: Callable[..., None]  # Takes the service, and then the parameters.
    parameters: type[Any] = Nothing


def _add_seeds(service: Service, texts: list[str]) -> None:
    seeds = [as_seed(text) or addresses(text)[0] for text in texts]  # The second explains a bad one.
    if private := service.private_among(seeds):
        raise UsageError(
            f"{private[0][:200]} is a private address, so no seed was added; "
            "leave it out, or start the server with --allow-private"
        )
    service.add_seeds(seeds)


COMMANDS = {
    "seeds": Command("Add seeds to the crawl: all of them, or none if one is refused.", _add_seeds, NewSeeds),
    "pause": Command("Pause the crawl.", Service.pause),
    "resume": Command("Resume the crawl.", Service.resume),
    "refresh": Command("Revisit the stored pages.", Service.refresh),
    "build": Command("Build a snapshot that stays.", Service.request_build),
}
