"""A zone's servers and their seats."""

from collections import defaultdict
from typing import Any, NamedTuple

from ..address import GLOBAL
from ..errors import Invalid
from ..match import checked_id
from ..rules import Rules
from .attributes import as_list, checked_attributes
from .match_rules import Attributes
from .policy import Policy
from .records import Request, ServerLease

MAX_LEASE_S = 600
MAX_ADDRESS_LENGTH = 1000
OUTSIDE = ""  # in the place of a server's id, until an outside allocator gives one


class Server(NamedTuple):
    lease: ServerLease
    renewed_ms: int
    request: int  # the position of its lease


class Fleet:
    """Keeps leases and reservations. It keeps an ended lease for as long as that has matches."""

    def __init__(self, rules: Rules, regions: list[str] | None = None) -> None:
        """`regions` are those of its zone, if that has only some."""
        self.servers: dict[str, Server] = {}
        self.reserved: dict[str, int] = {}  # seats, by server
        self.kept: set[str] = set()  # servers that are left to empty, for an older and larger match
        self._matches: dict[str, int] = {}  # how many each server has
        self._ended: set[str] = set()  # the servers whose leases have
        self._rules, self._regions = rules, regions or [GLOBAL, *rules.regions]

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
        if (lease["max_matches"] or 0) < 0:
            raise Invalid("max_matches: it is at least 0", "max_matches")
        check_address(lease["address"])
        checked_attributes(lease["attributes"])
        self.servers[lease["server_id"]] = Server(lease, request.time_ms, request.position)
        self._ended.discard(lease["server_id"])

    def free(self, lease: ServerLease) -> int:
        server_id, most = lease["server_id"], lease["max_matches"]
        if most is not None and self._matches.get(server_id, 0) >= most:
            return 0
        free = lease["capacity"] - lease["load"] - self.reserved.get(server_id, 0)
        return free if free > 0 else 0

    def with_room(self, policy: Policy, seats: int) -> dict[str, list[ServerLease]]:
        """Lists servers by region, the fullest last. Those fill first, so others can shut down."""
        if policy.is_external:
            return {region: [unlimited(OUTSIDE, region)] for region in self._regions}
        found = defaultdict(list)
        for lease in sorted(self.leases(), key=self.free, reverse=True):
            if self._serves(lease, policy.mode) and self.free(lease) >= seats:
                found[lease["region"]].append(lease)
        return dict(found)

    def take(
        self, leases: list[ServerLease], seats: int, least: int, wanted: Attributes | None
    ) -> ServerLease | None:
        """Reserves seats on the last server that has room and the `wanted` attributes.

        That leaves the list if under `least` seats are then free.
        """
        for at in range(len(leases) - 1, -1, -1):
            lease = leases[at]
            if (free := self.free(lease)) >= seats and (not wanted or _has(lease, wanted)):
                self.reserve(lease["server_id"], seats)
                left = free - seats if lease["max_matches"] is None else self.free(lease)
                return lease if left >= least else leases.pop(at)
        return None

    def too_full(self, policy: Policy, seats: int) -> dict[str, ServerLease]:
        """For each region without room now, returns the emptiest server that could get room."""
        roomy = self.with_room(policy, seats)
        return {
            lease["region"] or GLOBAL: lease
            for lease in sorted(self.leases(), key=self.free)
            if self._serves(lease, policy.mode)
            and lease["capacity"] - lease["load"] >= seats
            and lease["region"] not in roomy
        }

    def leases(self) -> list[ServerLease]:
        """Returns those that are running."""
        return [server.lease for name, server in self.servers.items() if name not in self._ended]

    def _serves(self, lease: ServerLease, mode: str) -> bool:
        has_mode = not lease["modes"] or mode in lease["modes"]
        return lease["healthy"] and has_mode and lease["server_id"] not in self.kept

    def reserve(self, server_id: str, seats: int) -> None:
        if server_id != OUTSIDE:
            self.reserved[server_id] = self.reserved.get(server_id, 0) + seats
            self._matches[server_id] = self._matches.get(server_id, 0) + 1

    def release(self, server_id: str, seats: int) -> None:
        self.reserved[server_id] -= seats
        self._matches[server_id] -= 1
        if not self._matches[server_id]:
            del self.reserved[server_id], self._matches[server_id]

    def expire(self, now_ms: int) -> None:
        """Stops offering the servers whose leases have ended."""
        for name, server in list(self.servers.items()):
            if server.renewed_ms + server.lease["seconds"] * 1000 <= now_ms:
                self._ended.add(name)
                if name not in self.reserved:
                    self._ended.remove(name)
                    del self.servers[name]

    def lapsed(self, now_ms: int, awake_ms: int) -> dict[str, int | None]:
        """Returns the servers that have matches and no lease, with when each lease ran out.

        That is None for a server that gave its lease up. A lease has its whole length from when
        the matchmaker woke, since until then it may have been the log that was down.
        """
        lapsed: dict[str, int | None] = {}
        for name in self._ended:
            lease, renewed_ms, _ = self.servers[name]
            end_ms = max(renewed_ms, awake_ms) + round(lease["seconds"] * 1000)
            if end_ms <= now_ms:
                lapsed[name] = end_ms if lease["seconds"] else None
        return lapsed


def unlimited(server_id: str, region: str) -> ServerLease:
    limits: Any = {"capacity": 2**62, "load": 0, "max_matches": None, "seconds": MAX_LEASE_S}
    where: Any = {"server_id": server_id, "address": None, "region": region}
    return ServerLease(**where, modes=[], healthy=True, attributes={}, **limits)


def check_address(address: str | None) -> None:
    if len(address or "") > MAX_ADDRESS_LENGTH:
        raise Invalid(f"address: it is longer than {MAX_ADDRESS_LENGTH:,} characters")


def values_of(lease: ServerLease, attribute: str) -> list[Any]:
    """Returns the values that a server stands for. It may list several."""
    return as_list(lease["attributes"].get(attribute))


def _has(lease: ServerLease, wanted: Attributes) -> bool:
    return all(value in values_of(lease, name) for name, value in wanted.items())
