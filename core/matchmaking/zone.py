"""The matchmakers of all games, as one writer owns them."""

from collections.abc import Callable

from ..errors import Invalid
from ..rules import Rules
from ..tokens import Claims
from .matches import Matches
from .matchmaker import MEMORY_MS, Matchmaker
from .records import Decision, Request, ended


class Zone:
    def __init__(self, games: dict[str, Rules], sign: Callable[[Claims], str]) -> None:
        self.matchmakers = {
            game: Matchmaker(game, rules, sign if rules.tokens else None)
            for game, rules in games.items()
        }
        self._refusals: list[Decision | Matches] = []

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
        game, _, ticket, offset, time_ms = request
        refusal = ended(game[:100], time_ms, ticket["ticket_id"], offset, "refused", problem)
        return self._refusals.append(refusal)

    def has_news(self) -> bool:
        """Whether `take` would have anything but a tick to write down."""
        matchmakers = self.matchmakers.values()
        return any([self._refusals, *(m.decided or m.repeats or m.released for m in matchmakers)])

    def take(self, requests_id: str, read: int, now_ms: int) -> list[Decision | Matches]:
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
            decisions += matchmaker.decided
            notes += [{"repeats": part, "released": {}} for part in _parts(matchmaker.repeats)]
            notes += [
                {"repeats": [], "released": {game: part}} for part in _parts(matchmaker.released)
            ]
            matchmaker.decided, matchmaker.repeats, matchmaker.released = [], [], []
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
