"""The way of visits from the database into the repository, and back."""

from collections.abc import Iterator

from crawler.frontier.queues import Queues, State
from crawler.frontier.rounds import Rounds
from crawler.loop.stand_ins import StandIns
from crawler.storage.visits import MAX_LISTED, Kind, Visit


class VisitLog:
    def __init__(self, queues: Queues, rounds: Rounds, stand_ins: StandIns) -> None:
        self._queues, self._rounds, self._stand_ins = queues, rounds, stand_ins

    def due(self, *, all_of_them: bool) -> Iterator[list[Visit]]:
        """Yield the visits for each record that is due. Each must be recorded before the next is taken."""
        rounds, stand_ins = self._rounds, self._stand_ins
        for site in dict.fromkeys([*stand_ins.unjudged_sites(), *rounds.sites_with_visits()]):
            if all_of_them or not site.queued or stand_ins.is_suspect(site) or rounds.has_enough_visits(site):
                stand_ins.judge(site)
                listed = rounds.take_visits(site)
                yield from (listed[at : at + MAX_LISTED] for at in range(0, len(listed), MAX_LISTED))

    def record(self, listed: list[Visit]) -> None:
        """Take in stored visits. Only in a recovery do they tell the database anything new."""
        for visit in listed:
            entry = self._queues.get(visit.url)
            if entry is None or not self._rounds.stored(entry, visit):
                continue
            if visit.kind is Kind.VOID:
                self._stand_ins.undo(entry, visit.detail)
            elif visit.kind is Kind.FORBIDDEN:
                entry.offset = entry.etag = entry.modified = None
            elif visit.kind is Kind.SAME and entry.status is not None:
                entry.date = visit.date
                if self._rounds.holds(visit.date) and entry.state == State.QUEUED:
                    self._rounds.current.spent += 1
                    self._queues.move(entry, State.FETCHED, "" if entry.attempts else entry.reason)
            self._rounds.visit(entry, visit.date)
            self._queues.update(entry)
