"""Which site may be asked next. No task ever sleeps holding a URL.

A request passes two gates: its host's, and its IP address's. A site that has work is in exactly one
place: the line of a closed gate, or the heap of ready sites. A gate with a line is full, or has an alarm
set, or has sent a site to the ready heap; so no site is forgotten, and none is polled.
"""

import heapq
import time
from itertools import count

import msgspec

from crawler.frontier.sites import Site

Rank = tuple[float, int]


class Gate(msgspec.Struct, eq=False, gc=False):
    gap_s: float
    width: int
    last_used: float
    closed_until: float = 0.0
    in_use: int = 0
    alarm_set: bool = False

    @property
    def opens_at(self) -> float:
        return max(self.last_used + self.gap_s, self.closed_until)

    def is_open(self, now: float) -> bool:
        return self.in_use < self.width and self.opens_at <= now


class Schedule:
    """Times are those of `time.monotonic`."""

    def __init__(self, gap_s: float, address_gap_s: float, per_host: int, *, resumed: bool) -> None:
        self._gap_s, self._address_gap_s, self._width = gap_s, address_gap_s, per_host
        # An earlier run may have sent a request a moment ago.
        self._unused_since = time.monotonic() if resumed else float("-inf")
        self._host_gates: dict[str, Gate] = {}
        self._address_gates: dict[str, Gate] = {}
        self._address_gate_of: dict[Site, Gate] = {}
        # Only gates at which a site waits have a line. A list for each would lengthen garbage collections.
        self._lines: dict[Gate, list[Site]] = {}
        self._waiting: set[Site] = set()
        self._withdrawn: set[Site] = set()  # Still in a line or the heap, but not worth waiting for.
        self._ready: list[tuple[Rank, int, Site]] = []
        self._places: dict[Site, int] = {}  # The serial of each ready site's entry. Any other is stale.
        self._ranks: dict[Site, Rank] = {}
        self._alarms: list[tuple[float, int, Gate]] = []
        self._serial = count()
        self._turn = 0
        self._last_turn: dict[str, int] = {}
        self._owed: set[Site] = set()  # Their turn has not yet brought a page.

    def __len__(self) -> int:
        return len(self._waiting) - len(self._withdrawn)

    def offer(self, site: Site) -> None:
        """Note that a site may have work."""
        self._withdrawn.discard(site)
        if site not in self._waiting:
            self._waiting.add(site)
            self._place(site, time.monotonic())

    def withdraw(self, site: Site) -> None:
        if site in self._waiting:
            self._withdrawn.add(site)

    def take(self) -> Site | None:
        """Return a site whose gates are open. The caller then calls `enter` or `pass_over`."""
        now = time.monotonic()
        while self._alarms and self._alarms[0][0] <= now:
            gate = heapq.heappop(self._alarms)[2]
            gate.alarm_set = False
            self._call_next(gate, now)
        while self._ready:
            rank, serial, site = heapq.heappop(self._ready)
            if self._places.get(site) != serial:
                continue
            del self._places[site]
            self._turn = rank[1]
            if self.is_open(site):
                self._waiting.remove(site)
                self._withdrawn.discard(site)
                return site
            self._place(site, now)
            self.pass_over(site)
        return None

    def rank(self, site: Site, rank: Rank) -> None:
        """Have a site go by the priority and id of its best URL, and not in turn."""
        if self._ranks.get(site) != rank:
            self._ranks[site] = rank
            if site in self._places:
                self._make_ready(site)

    def owe_turn(self, site: Site, owed: bool) -> None:
        """Let a site finish its turn before others begin theirs."""
        (self._owed.add if owed else self._owed.discard)(site)

    def next_alarm(self) -> tuple[float, Site | None]:
        """Return when the next gate opens, and a site that waits at it."""
        if self._places:
            return 0.0, None
        if not self._alarms:
            return float("inf"), None
        opens_at, _, gate = self._alarms[0]
        return opens_at, next(iter(self._lines.get(gate, ())), None)

    def is_open(self, site: Site) -> bool:
        now = time.monotonic()
        return all(gate.is_open(now) for gate in self._gates(site))

    def enter(self, site: Site) -> None:
        self._use(site, 1)

    def leave(self, site: Site) -> None:
        self._use(site, -1)

    def pass_over(self, site: Site) -> None:
        """Give the turn that a site did not use to the next in line."""
        for gate in self._gates(site):
            self._call_next(gate, time.monotonic())

    def hold(self, site: Site, seconds: float) -> None:
        gate = self._host_gate(site)
        gate.closed_until = max(gate.closed_until, time.monotonic() + seconds)

    def widen_gap(self, site: Site, gap_s: float) -> None:
        gate = self._host_gate(site)
        gate.gap_s, gate.width = max(gate.gap_s, gap_s), 1

    def locate(self, site: Site, ip: str) -> None:
        if not (ip and self._address_gap_s):
            return
        if ip not in self._address_gates:
            self._address_gates[ip] = Gate(self._address_gap_s, self._width, self._unused_since)
        self._address_gate_of[site] = self._address_gates[ip]

    def _host_gate(self, site: Site) -> Gate:
        if (gate := self._host_gates.get(site.host)) is None:
            gate = self._host_gates[site.host] = Gate(self._gap_s, self._width, self._unused_since)
        return gate

    def _gates(self, site: Site) -> tuple[Gate, ...]:
        address_gate = self._address_gate_of.get(site)
        return (self._host_gate(site), address_gate) if address_gate else (self._host_gate(site),)

    def _use(self, site: Site, change: int) -> None:
        # A gap runs from the end of an answer, so it holds in the server's log however slow the network is.
        now = time.monotonic()
        for gate in self._gates(site):
            gate.in_use += change
            gate.last_used = now
            self._call_next(gate, now)

    def _place(self, site: Site, now: float) -> bool:
        """Put a site in the line of its first closed gate, or else among the ready, and tell which."""
        for gate in self._gates(site):
            if not gate.is_open(now):
                self._lines.setdefault(gate, []).append(site)
                self._set_alarm(gate)
                return False
        self._make_ready(site)
        return True

    def _make_ready(self, site: Site) -> None:
        rank = self._ranks.get(site)
        if rank is None and site in self._owed:
            rank = -1.0, self._turn
        elif rank is None:
            # Fair queueing: each domain gets one request a turn, however many hosts it has.
            turn = self._last_turn[site.domain] = max(self._last_turn.get(site.domain, 0), self._turn) + 1
            rank = 0.0, turn
        self._places[site] = serial = next(self._serial)
        heapq.heappush(self._ready, (rank, serial, site))
        if len(self._ready) > 2 * len(self._places) + 1000:
            self._ready = sorted(item for item in self._ready if self._places.get(item[2]) == item[1])

    def _call_next(self, gate: Gate, now: float) -> None:
        while (line := self._lines.get(gate)) and gate.is_open(now):
            if len(line) == 1:
                del self._lines[gate]
            if self._place(line.pop(0), now):
                return
        self._set_alarm(gate)

    def _set_alarm(self, gate: Gate) -> None:
        if gate in self._lines and gate.in_use < gate.width and not gate.alarm_set:
            gate.alarm_set = True
            heapq.heappush(self._alarms, (gate.opens_at, next(self._serial), gate))
