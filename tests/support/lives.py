"""The arena's part in each match's life, and its own check of every step of that."""

from collections import Counter

from ladderlog.core.matchmaking.records import teams_of
from ladderlog.core.times import DAY_MS
from ladderlog.log.log import FORECASTS, backwards
from ladderlog.runtime.clock import now_ms
from ladderlog.schemas.matchmaking import OUTLOOK
from support.build import match, player

FLAKY = "flaky"  # a server that often lets its lease lapse, and reports only too late
FOLLOWS = {  # the states that each may follow
    "proposed": [None],
    "allocating": [None, "proposed"],
    "matched": [None, "proposed", "allocating"],
    "aborted": ["proposed", "allocating", "matched"],
    "ended": ["matched"],
}


class Lives:
    """If it `is_eventful`, players dodge and leave, and servers abort and die."""

    def __init__(self, arena, is_eventful):
        self._arena, self._rng, self.is_eventful = arena, arena.rng, is_eventful
        self.states, self.seen = {}, Counter()  # by match; by kind of decision
        self._made, self._playing, self._seats = {}, {}, Counter()  # by match, player and server
        self._unplayed = set()

    def region_of(self, player_id):
        """Only the API keeps a player to one match across zones, so they stay in theirs."""
        return (
            self._made[self._playing[player_id]]["region"] if player_id in self._playing else None
        )

    def act(self):
        if self.is_eventful and self._rng.random() < 0.5:
            self._arena.request("lease", server_id=FLAKY, region="eu", capacity=2, seconds=3)

    def hear(self, decision):
        kind, body = decision.kind, decision.body
        self.seen[kind] += 1
        if kind == "tick":
            for match_id in body["released"].get("arena", ()):
                self._step(match_id, "ended")
        elif kind in ("proposed", "allocating", "matched"):
            self._step(body["match_id"], kind, body | {"at": decision.at})
            getattr(self, f"_on_{kind}")(self._made[body["match_id"]])
        elif kind == "aborted":
            self._step(body["match_id"], kind)
            self._on_aborted(self._made[body["match_id"]])
        elif kind == "left":
            assert all(self._playing.pop(one) == body["match_id"] for one in body["player_ids"])
        elif kind == "refilled":
            self._on_refilled(self._made[body["match_id"]], body)

    def _step(self, match_id, state, made=None):
        assert self.states.get(match_id) in FOLLOWS[state], (match_id, state)
        if match_id in self._made:
            self._seats[self._made[match_id]["server_id"]] -= 2
        self._playing = {who: its for who, its in self._playing.items() if its != match_id}
        self.states[match_id] = state
        if made:
            self._made[match_id], server_id = made, made["server_id"]
            self._seats[server_id] += 2
            most = {"eu": self._arena.seats, "na": self._arena.seats, FLAKY: 2}.get(server_id, 99)
            assert self._seats[server_id] <= most, "a server is overbooked"
            for (who,) in teams_of(made):
                self._enter(who, match_id)

    def _enter(self, player_id, match_id):
        assert player_id not in self._playing, f"{player_id} is in two matches"
        self._playing[player_id] = match_id

    def _on_proposed(self, made):
        for one in made["tickets"]:
            if kind := self._rng.choices(["accept", "decline", "cancel", None], [22, 1, 1, 1])[0]:
                self._arena.request(kind, ticket_id=one["ticket_id"])

    def _on_allocating(self, made):
        for allocator in self._rng.sample("ab", self._rng.choices([0, 1, 2], [1, 8, 1])[0]):
            self._arena.request("assign", match_id=made["match_id"], server_id=allocator)

    def _on_matched(self, made):
        roll, match_id = self._rng.random() if self.is_eventful else 1, made["match_id"]
        if made["server_id"] == FLAKY or roll < 0.35:
            self._unplayed.add(match_id)
        if roll < 0.15:
            self._arena.request("abort", match_id=match_id, reason="it crashed")
        elif roll < 0.35:
            self._arena.request("refill", match_id=match_id, player_ids=teams_of(made)[0])
        elif match_id not in self._unplayed:
            self._arena.play(made, made["at"], self._scored(teams_of(made)))

    def _on_aborted(self, made):
        """The server reports all the same, while its token lasts. That must rate no one."""
        match_id, end_ms = made["match_id"], now_ms() + 1000
        if match_id in self._unplayed and end_ms < made["at"] + DAY_MS:
            self._arena.report(made, match(match_id, end_ms, *self._scored(teams_of(made))))

    def _on_refilled(self, made, refill):
        assert self.states[made["match_id"]] == "matched"
        substitute = refill["tickets"][0]["members"][0]["player_id"]
        self._enter(substitute, made["match_id"])
        if made["server_id"] != FLAKY:
            self._unplayed.remove(made["match_id"])
            (leaver,), other = teams_of(made)
            first, second = self._scored([[substitute], other])
            players = [second, first | {"team": "1"}, player(leaver, None, team="1", left=True)]
            self._arena.play(made | {"token": refill["token"]}, made["at"], players)

    def _scored(self, teams):
        return [player(who, float(self._rng.randrange(4))) for (who,) in teams]

    def assert_all_ended(self, log):
        assert set(self.states.values()) <= {"ended", "aborted"} and not self._playing
        assert not any(reserved_seats(log)), "a seat has leaked"


def reserved_seats(log):
    """For each server, as the last matchmaker told. That may still have had the earlier zones."""
    latest = {}
    for key, value in backwards(log, FORECASTS):
        latest.setdefault(key, OUTLOOK.decode(value))
    since_ms = max(one["at"] for one in latest.values()) - 30_000
    recent = (one for one in latest.values() if one["at"] > since_ms)
    return [server["reserved"] for one in recent for server in one["servers"]]
