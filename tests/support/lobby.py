"""Short ways to drive a matchmaker."""

from ladderlog.core.matchmaking.matchmaker import Matchmaker
from ladderlog.core.matchmaking.records import Request, teams_of, tickets_of
from support.build import rules


def member(player_id, rating=1500.0, **more):
    return {
        "player_id": player_id,
        "rating": rating,
        "uncertainty": None,
        "pings": {},
        "blocked": [],
        "attributes": {},
        "roles": [],
        "sides": [],
        **more,
    }


def ticket(ticket_id, *members, **more):
    """Members are ratings, or whole members. Without any, it is one player named as the ticket."""
    names = [ticket_id] if len(members) < 2 else [f"{ticket_id}{at}" for at in range(len(members))]
    members = [
        one if isinstance(one, dict) else member(name, float(one))
        for name, one in zip(names, members or [1500], strict=True)
    ]
    return {
        "ticket_id": ticket_id,
        "mode": None,
        "region": None,
        "party_id": None,
        "fill": False,
        "members": members,
        **more,
    }


def lease(server_id="s", capacity=10**6, **more):
    usual = {
        "address": None,
        "region": None,
        "modes": [],
        "load": 0,
        "healthy": True,
        "seconds": 600,
        "attributes": {},
        "max_matches": None,
    }
    return {"server_id": server_id, "capacity": capacity, **usual, **more}


class Lobby:
    """One mode on a clock in seconds. Unless a test says otherwise, all are present and seated."""

    def __init__(
        self, teams=2, team_size=1, system="elo", servers=None, game="", mode="", **matchmaking
    ):
        """`mode` has its keys as TOML, in the place of `teams` and `team_size`."""
        mode = mode or f"teams = {teams}\nteam_size = {team_size}"
        mode += f"\nrating.system = '{system}'"
        given = rules(f"{game}\n[modes.it]\n{mode}")
        document = given.model_dump()
        document["modes"]["it"]["matchmaking"] |= {"presence_s": 86_400} | matchmaking
        self.rules = type(given).model_validate(document)
        self.matchmaker, self.now_s, self.offset = Matchmaker("arena", self.rules), 0.0, 0
        self.send("lease", *([lease()] if servers is None else servers))

    def send(self, kind, *bodies):
        for body in bodies:
            self.offset += 1
            self.matchmaker.receive(
                Request("arena", kind, body, self.offset, round(self.now_s * 1000))
            )
        return self

    def queue(self, *tickets):
        return self.send("ticket", *tickets)

    def tick(self, at_s=None):
        """The matches that it makes."""
        self.now_s, made = at_s or self.now_s + 0.5, len(self.matchmaker.outbox.decided)
        self.matchmaker.tickets.rate_anew(round(self.now_s * 1000), lambda _: None)
        self.matchmaker.tick(round(self.now_s * 1000))
        decisions = self.matchmaker.outbox.decided[made:]
        return [one.body for one in decisions if one.kind == "matched"]

    @property
    def decisions(self):
        return self.matchmaker.outbox.decided

    def teams(self, at_s=None):
        return sorted(sorted(map(sorted, teams_of(match))) for match in self.tick(at_s))

    def endings(self):
        """Each ticket's states."""
        found = {}
        for decision in self.decisions:
            for one in tickets_of(decision):
                found.setdefault(one["ticket_id"], []).append(one.get("state", "matched"))
        return found
