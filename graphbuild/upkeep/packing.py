"""Writing captures and visits that were read from elsewhere into a site's file."""

from collections.abc import Iterable
from pathlib import Path

from crawler.common import urls
from crawler.common.files import replacing, sync
from crawler.storage import visits, webbase
from crawler.storage.capture import Capture
from crawler.storage.visits import Visit

Item = tuple[Capture | Visit, str | None]  # With when it was added from elsewhere, if it was.


class Packer:
    """Gathers visits into few records, but keeps the order of all that concerns one URL."""

    def __init__(self) -> None:
        self._packed: list[webbase.Packed] = []
        self._visits: list[Visit] = []
        self._visited: set[str] = set()
        self._source: tuple[str, str | None] | None = (
            None  # The site of the visits, and when they were added.
        )

    def put(self, item: Capture | Visit, added: str | None) -> None:
        if isinstance(item, Capture):
            if item.url in self._visited:
                self._pack_visits()
            self._packed.append(webbase.pack(item))
            return
        if (source := (urls.site(item.url), added)) != self._source or len(self._visits) == visits.MAX_LISTED:
            self._pack_visits()
        self._source = source
        self._visits.append(item)
        self._visited.add(item.url)

    def take(self, *, is_last: bool) -> list[webbase.Packed]:
        if is_last:
            self._pack_visits()
        packed, self._packed = self._packed, []
        return packed

    def _pack_visits(self) -> None:
        if self._visits and self._source:
            record = visits.to_record(self._visits)
            if added := self._source[1]:
                record.add_note("Added", added)
            self._packed.append(webbase.pack(record))
        self._visits, self._visited = [], set()


def rewrite(path: Path, items: Iterable[Item]) -> None:
    """Replace a file in one step. One that would be empty is removed."""
    packer, records = Packer(), 0
    with replacing(path) as draft, draft.open("wb") as file:

        def write(*, is_last: bool) -> None:
            nonlocal records
            for packed in packer.take(is_last=is_last):
                file.write(packed.member(file.tell(), records))
                records += 1

        for item in items:
            packer.put(*item)
            write(is_last=False)
        write(is_last=True)
    if not records:
        path.unlink()
    sync(path.parent)
