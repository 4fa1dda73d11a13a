"""The graph of entities: the institutions that were listed, and every other domain or account."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from crawler.common.errors import NotFoundError
from crawler.entities.entity import VALUE_SEPARATOR, Entity, folded
from crawler.entities.prefixes import Owners, Prefix
from graphbuild.snapshot.aliases import Aliases
from graphbuild.snapshot.groups import GroupGraph
from graphbuild.snapshot.manifest import Manifest
from graphbuild.storage.columns import Array, map_file

ENTITIES_FILE = "entities.json"


def owners_of(entities: Sequence[Entity]) -> Owners:
    return Owners((prefix, number) for number, entity in enumerate(entities) for prefix in entity.prefixes)


class EntityGraph(GroupGraph):
    """The `listed` entities have the first ids. A node's `url` is its first prefix."""

    def __init__(self, folder: Path, manifest: Manifest, aliases: Aliases | None) -> None:
        super().__init__(folder, manifest, "entity", aliases, list)
        self._json = map_file(folder / ENTITIES_FILE)

    @cached_property
    def listed(self) -> list[Entity]:
        return msgspec.json.decode(self._json[:], type=list[Entity])

    @cached_property
    def tag_names(self) -> list[str]:
        return list(dict.fromkeys(name for entity in self.listed for name in entity.tags))

    def label(self, id: int) -> str:
        return self.listed[id].name if id < len(self.listed) else super().label(id)

    def tags(self, id: int) -> dict[str, str]:
        """Those that have a value."""
        tags = self.listed[id].tags if id < len(self.listed) else {}
        return {name: value for name, value in tags.items() if value}

    def tagged(self, name: str, value: str) -> Array:
        """The ids of the entities with a tag, in either case."""
        if (tag := next((each for each in self.tag_names if folded(each) == folded(name)), None)) is None:
            known = f"choose from {', '.join(self.tag_names)}" if self.tag_names else "add it to entities.csv"
            raise NotFoundError(f"graph {self.name} has no tag {name[:80]!r}; {known}")
        values = [entity.tags.get(tag, "") for entity in self.listed]
        ids = [
            id
            for id, own in enumerate(values)
            if folded(value) in map(folded, [own, *own.split(VALUE_SEPARATOR)])
        ]
        if not ids:
            known = ", ".join(list(dict.fromkeys(filter(None, values)))[:10])
            raise NotFoundError(f"no entity has {tag}={value[:80]}; choose from {known}")
        return np.array(ids)

    def named(self, name: str) -> int | None:
        return self._by_name.get(folded(name))

    def find(self, url: str) -> int | None:
        """The id of an entity's name, or of the entity that a URL belongs to."""
        id = self.named(url)
        return super().find(url) if id is None else id

    def has_prefix(self, prefix: Prefix) -> bool:
        id = self._owners_of_urls.listed(prefix.url)
        return id is not None and prefix in self.listed[id].prefixes

    def _seed_outcome(self, id: int) -> str | None:
        return self.listed[id].outcome if id < len(self.listed) else None

    def _own(self, address: str) -> int | None:
        owner = self._owners_of_urls.of(address)
        if isinstance(owner, int):
            return owner
        others = range(len(self.listed), self.num_nodes)
        place = bisect_left(others, owner, key=self.urls.__getitem__)
        return others[place] if place < len(others) and self.urls[others[place]] == owner else None

    @cached_property
    def _owners_of_urls(self) -> Owners:
        return owners_of(self.listed)

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {folded(entity.name): id for id, entity in enumerate(self.listed)}


def column_of_tag(tag: str, taken: Collection[str]) -> str:
    return f"tag_{tag}" if tag in taken else tag
