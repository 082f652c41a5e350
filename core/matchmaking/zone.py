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

    def receive(self, request: Request, is_restored: bool = False) -> None:
        """Raises `Invalid` for a request that cannot be used, unless it is a ticket."""
        matchmaker = self.matchmakers.get(request.game)
        if matchmaker and is_restored and request.kind == "ticket":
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
        """What was decided since the last call, and the ticks from which a successor can go on."""
        decided, self._refusals = self._refusals, []
        resume, since_ms, notes = read, now_ms - MEMORY_MS, []
        for game, matchmaker in self.matchmakers.items():
            offsets, times_ms = _still_in_use(matchmaker)
            resume, since_ms = min([resume, *offsets]), min([since_ms, *times_ms])
            decided += matchmaker.decided
            if matchmaker.repeats:
                notes.append({"repeats": matchmaker.repeats})
            if matchmaker.released:
                notes.append({"released": {game: matchmaker.released}})
            matchmaker.decided, matchmaker.repeats, matchmaker.released = [], [], []
        place = {"requests_id": requests_id, "read": read, "resume": resume, "since": since_ms}
        blank = place | {"repeats": [], "released": {}}
        return decided + [Decision("", "tick", now_ms, blank | note) for note in notes or [{}]]


def _still_in_use(matchmaker: Matchmaker) -> tuple[list[int], list[int]]:
    """The offsets and times of the oldest requests, and reservations, that a successor needs."""
    offsets, times_ms = [], matchmaker.fleet.oldest_ms()
    for queue in matchmaker.queues.values():
        if (slot := queue.oldest()) is not None:
            offsets.append(int(queue["request"][slot]))
            times_ms.append(int(queue["queued_ms"][slot]))
    for server in matchmaker.fleet.servers.values():
        offsets.append(server.request)
        times_ms.append(server.renewed_ms)
    return offsets, times_ms
