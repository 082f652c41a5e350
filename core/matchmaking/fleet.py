"""A game's servers and their seats."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from ..address import GLOBAL
from ..errors import Invalid
from ..match import checked_id
from ..rules import Rules
from .memory import large_dict
from .records import Request, ServerLease

MAX_LEASE_S = 600


class Server(NamedTuple):
    lease: ServerLease
    renewed_ms: int
    request: int  # the position of its lease


@dataclass(slots=True)
class Reservation:
    server_id: str
    seats: int
    made_ms: int


class Fleet:
    """Keeps leases and reservations. A reservation outlasts its lease, as the server may return."""

    def __init__(self, rules: Rules) -> None:
        self.servers: dict[str, Server] = {}
        self.reserved: dict[str, int] = {}  # seats, by server
        self.kept: set[str] = set()  # servers that are left to empty, for an older and larger match
        self._rules = rules
        self._reservations: dict[str, dict[str, Reservation]] = defaultdict(large_dict)  # by mode

    def renew(self, request: Request) -> None:
        """Takes on a lease. Raises `Invalid` for a bad one."""
        lease: ServerLease = request.body
        lease["server_id"] = checked_id("server_id", lease["server_id"])
        lease["region"] = lease["region"] or GLOBAL
        regions = [GLOBAL, *self._rules.regions]
        if lease["region"] not in regions:
            problem = f"unknown region {lease['region'][:100]!r}"
            raise Invalid(f"{problem}; the rules have {', '.join(regions)}", "region")
        if unknown := [mode for mode in lease["modes"] if mode not in self._rules.modes]:
            raise Invalid(f"unknown mode {unknown[0][:100]!r}", "modes")
        if min(lease["capacity"], lease["load"]) < 0 or not 0 <= lease["seconds"] <= MAX_LEASE_S:
            limits = f"capacity and load are at least 0, and a lease is 0 to {MAX_LEASE_S} s"
            raise Invalid(limits, "seconds")
        if len(lease["address"] or "") > 1000:
            raise Invalid("address: it is longer than 1,000 characters")
        self.servers[lease["server_id"]] = Server(lease, request.time_ms, request.position)

    def free(self, lease: ServerLease) -> int:
        free = lease["capacity"] - lease["load"] - self.reserved.get(lease["server_id"], 0)
        return free if free > 0 else 0

    def with_room(self, mode: str, seats: int) -> dict[str, list[ServerLease]]:
        """Lists servers by region, the fullest last. Those fill first, so others can shut down."""
        found = defaultdict(list)
        for lease in sorted(self.leases(), key=self.free, reverse=True):
            if self._serves(lease, mode) and self.free(lease) >= seats:
                found[lease["region"]].append(lease)
        return dict(found)

    def take(self, leases: list[ServerLease], seats: int, least: int) -> ServerLease | None:
        """Returns the last server with room. It leaves the list if under `least` will be free."""
        for at in range(len(leases) - 1, -1, -1):
            if (free := self.free(leases[at])) >= seats:
                return leases[at] if free - seats >= least else leases.pop(at)
        return None

    def too_full(self, mode: str, seats: int) -> dict[str, ServerLease]:
        """For each region without room now, returns the emptiest server that could get room."""
        roomy = self.with_room(mode, seats)
        return {
            lease["region"] or GLOBAL: lease
            for lease in sorted(self.leases(), key=self.free)
            if self._serves(lease, mode)
            and lease["capacity"] - lease["load"] >= seats
            and lease["region"] not in roomy
        }

    def leases(self) -> list[ServerLease]:
        return [server.lease for server in self.servers.values()]

    def _serves(self, lease: ServerLease, mode: str) -> bool:
        has_mode = not lease["modes"] or mode in lease["modes"]
        return lease["healthy"] and has_mode and lease["server_id"] not in self.kept

    def reserve(self, mode: str, match_id: str, reservation: Reservation) -> None:
        self._reservations[mode][match_id] = reservation
        server_id = reservation.server_id
        self.reserved[server_id] = self.reserved.get(server_id, 0) + reservation.seats

    def release(self, match_id: str) -> bool:
        for reservations in self._reservations.values():
            if reservation := reservations.pop(match_id, None):
                self.reserved[reservation.server_id] -= reservation.seats
                if not self.reserved[reservation.server_id]:
                    del self.reserved[reservation.server_id]
                return True
        return False

    def expire(self, now_ms: int) -> list[str]:
        """Drops lapsed leases. Returns the matches whose seats have timed out, and are now free."""
        for name, server in list(self.servers.items()):
            if server.renewed_ms + server.lease["seconds"] * 1000 <= now_ms:
                del self.servers[name]
        overdue = []
        for name, reservations in self._reservations.items():
            mode = self._rules.modes.get(name)
            timeout_ms = mode.matchmaking.seat_timeout_s * 1000 if mode else 3_600_000
            for match_id, reservation in reservations.items():
                if reservation.made_ms + timeout_ms > now_ms:
                    break
                overdue.append(match_id)
        return list(filter(self.release, overdue))

    def oldest_ms(self) -> list[int]:
        """Returns when the oldest reservation of each mode was made."""
        return [next(iter(made.values())).made_ms for made in self._reservations.values() if made]
