"""The matchmakers of all games, as one writer owns them."""

from collections.abc import Callable

from ..errors import Invalid
from ..rules import Rules
from ..tokens import Claims
from .matchmaker import MEMORY_MS, Matchmaker
from .records import Decision, Request


class Zone:
    def __init__(self, games: dict[str, Rules], sign: Callable[[Claims], str]) -> None:
        self.matchmakers = {
            game: Matchmaker(game, rules, sign if rules.tokens else None)
            for game, rules in games.items()
        }
        self._refusals: list[Decision] = []

    def receive(self, request: Request, is_recalled: bool = False) -> None:
        """Raises `Invalid` for a request that cannot be used, unless it is a ticket."""
        matchmaker = self.matchmakers.get(request.game)
        if matchmaker and is_recalled and request.kind == "ticket":
            return matchmaker.resume(request)
        if matchmaker:
            return matchmaker.receive(request)
        known = ", ".join(self.matchmakers)
        problem = f"no matches are made for {request.game[:100]!r}, only for {known}"
        if request.kind != "ticket":
            raise Invalid(problem)
        ticket = {"ticket_id": request.body["ticket_id"][:200], "request": request.offset}
        ended = ticket | {"state": "refused", "reason": problem}
        return self._refusals.append(Decision(request.game[:100], "ended", request.time_ms, ended))

    def pending(self) -> int:
        """How much `take` would have to write down."""
        lists = (
            one for m in self.matchmakers.values() for one in (m.decisions, m.repeats, m.released)
        )
        return len(self._refusals) + sum(map(len, lists))

    def take(self, requests_id: str, read: int, now_ms: int) -> list[Decision]:
        """The decisions since the last call, and the ticks from which a successor can go on."""
        decisions, self._refusals = self._refusals, []
        offsets, times_ms, notes = [read], [now_ms - MEMORY_MS], []
        for game, matchmaker in self.matchmakers.items():
            for queue in matchmaker.queues.values():
                if (slot := queue.oldest()) is not None:
                    offsets.append(int(queue["request"][slot]))
                    times_ms.append(int(queue["queued_ms"][slot]))
            for server in matchmaker.fleet.servers.values():
                offsets.append(server.request)
                times_ms.append(server.renewed_ms)
            times_ms += matchmaker.fleet.oldest_ms()
            decisions += matchmaker.decisions
            notes += [{"repeats": part, "released": {}} for part in _parts(matchmaker.repeats)]
            notes += [
                {"repeats": [], "released": {game: part}} for part in _parts(matchmaker.released)
            ]
            matchmaker.decisions, matchmaker.repeats, matchmaker.released = [], [], []
        place = {
            "requests_id": requests_id,
            "read": read,
            "resume": min(offsets),
            "since": min(times_ms),
        }
        notes = notes or [{"repeats": [], "released": {}}]
        return decisions + [Decision("", "tick", now_ms, place | note) for note in notes]


def _parts(items: list[int] | list[str]) -> list[list[int] | list[str]]:
    """Each small enough for one record."""
    return [items[start : start + 20_000] for start in range(0, len(items), 20_000)]
