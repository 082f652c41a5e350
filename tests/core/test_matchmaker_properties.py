"""Random crowds against every rule at once, and against an exact solver."""

import random
from collections import Counter
from functools import cache
from itertools import combinations
from statistics import fmean

import pytest

from ladderlog.core.matchmaking.records import teams_of
from support.deployment import first_few
from support.lobby import Lobby, lease, member, ticket

REGIONS = ["eu", "na"]


class Crowd:
    """Sends random requests, and checks each match against its own notes of them."""

    def __init__(self, rng):
        self.rng = rng
        (self.teams, self.size) = rng.choice([(2, 1), (2, 2), (2, 5), (4, 1), (3, 2), (5, 4)])
        self.rules = {
            "presence_s": 40,
            "expire_s": 90,
            "seat_timeout_s": 50,
            "one_match_at_a_time": rng.random() < 0.5,
            "casual": rng.random() < 0.3,
            "merge_parties_after_s": rng.choice([None, 20]),
            "merge_regions_after_s": rng.choice([None, 20]),
            "start_short": rng.choice(
                [None, {"after_s": 30, "teams": 2, "team_size": max(self.size - 1, 1)}]
            ),
        }
        self.capacity = {name: self.teams * self.size * rng.randint(2, 6) for name in REGIONS}
        servers = [lease(name, seats, region=name) for name, seats in self.capacity.items()]
        self.lobby = Lobby(
            self.teams, self.size, game=f"regions = {REGIONS}", servers=servers, **self.rules
        )
        self.players = [f"p{at}" for at in range(15 * self.teams * self.size)]
        self.sent, self.heard, self.running, self.opponents, self.made = {}, {}, {}, {}, 0

    def step(self):
        rng, lobby = self.rng, self.lobby
        for _ in range(rng.randrange(self.teams * self.size + 1)):
            self.queue()
        present = rng.sample(self.players, len(self.players) // 6)
        self.heard |= dict.fromkeys(present, lobby.now_s)
        lobby.send("heartbeat", {"player_ids": present, "present": True})
        lobby.send("cancel", {"ticket_id": f"t{len(self.sent) - rng.randint(1, 30)}"})
        if self.running and rng.random() < 0.3:
            lobby.send("release", {"match_ids": [over := rng.choice(list(self.running))]})
            del self.running[over]
        for match in lobby.tick(lobby.now_s + rng.choice([0.5, 2, 5])):
            self.check(match)

    def queue(self):
        rng, skill = self.rng, self.rng.gauss(1500, 120)
        members = [
            member(
                name,
                round(skill + rng.gauss(0, 20)),
                uncertainty=rng.choice([None, 60.0]),
                pings=rng.choice([{}, {region: rng.choice([20, 80, 81]) for region in REGIONS}]),
                blocked=rng.sample(self.players, rng.choice([0, 0, 3])),
            )
            for name in rng.sample(self.players, rng.choice([1, rng.randint(1, self.size)]))
        ]
        one = ticket(
            f"t{len(self.sent)}", *members, fill=rng.random() < 0.7, region=rng.choice(REGIONS)
        )
        self.sent[one["ticket_id"]] = one | {"at": self.lobby.now_s}
        self.lobby.queue(one)

    def check(self, match):
        now_s, teams, relaxed = self.lobby.now_s, teams_of(match), set(match["relaxations"])
        tickets = [self.sent[one["ticket_id"]] for one in match["tickets"]]
        waits = [now_s - one["at"] for one in tickets]
        players = [player_id for team in teams for player_id in team]
        assert sorted(players) == sorted(
            {m["player_id"] for one in tickets for m in one["members"]}
        )
        assert len({len(team) for team in teams}) == 1 and max(waits) < 90

        is_short = (len(teams), len(teams[0])) != (self.teams, self.size)
        assert is_short == ("short" in relaxed)
        is_open = is_short or "open_windows" in relaxed
        assert not is_open or (self.rules["start_short"] and max(waits) >= 30 and len(teams) >= 2)
        unwilling = [wait for one, wait in zip(tickets, waits, strict=True) if not one["fill"]]
        is_merged = len({len(one["members"]) for one in tickets}) > 1 and bool(unwilling)
        assert is_merged == ("merged_parties" in relaxed)
        assert not is_merged or (self.rules["merge_parties_after_s"] and min(unwilling) >= 20)
        is_far = len({one["region"] for one in tickets}) > 1
        assert is_far == ("merged_regions" in relaxed)
        assert not is_far or min(waits) >= (self.rules["merge_regions_after_s"] or 0)

        ratings = [fmean(m["rating"] for m in one["members"]) for one in tickets]
        doubts = [
            fmean((m["uncertainty"] or 0) ** 2 for m in one["members"]) ** 0.5 for one in tickets
        ]
        windows = [
            (300 if is_open else min(50 + 25 * (wait // 10), 300)) + doubt / 2
            for wait, doubt in zip(waits, doubts, strict=True)
        ]
        assert [one["window"] for one in match["tickets"]] == pytest.approx(windows)
        for a, b in combinations(range(len(tickets)), 2):
            cap = 300 + (doubts[a] + doubts[b]) / 2
            assert abs(ratings[a] - ratings[b]) <= min(windows[a] + windows[b], cap) + 1e-9

        for one in tickets:
            others = set(players) - {m["player_id"] for m in one["members"]}
            for m in one["members"]:
                assert now_s - max(one["at"], self.heard.get(m["player_id"], 0)) < 40
                assert not others & set(m["blocked"])
                ping_ms = m["pings"].get(
                    match["region"], 80 if one["region"] == match["region"] else 999
                )
                assert ping_ms <= 80 or (
                    self.rules["casual"] and match["notes"] and "high_ping" in relaxed
                )
        for (a, a_wait), (b, b_wait) in combinations(zip(tickets, waits, strict=True), 2):
            a_ids, b_ids = ([m["player_id"] for m in one["members"]] for one in (a, b))
            if any(
                y in self.opponents.get(x, ()) and x in self.opponents.get(y, ())
                for x in a_ids
                for y in b_ids
            ):
                assert min(a_wait, b_wait) >= 30
        for at, team in enumerate(teams):
            self.opponents |= dict.fromkeys(team, teams[1 - at] if len(teams) == 2 else ())

        self.running = {k: v for k, v in self.running.items() if now_s - v[0] < 50}
        playing = {one for *_, its in self.running.values() for one in its}
        assert not (self.rules["one_match_at_a_time"] and playing & set(players))
        self.running[match["match_id"]] = now_s, match["server_id"], players
        taken = sum(len(its) for _, at, its in self.running.values() if at == match["server_id"])
        assert taken <= self.capacity[match["server_id"]]
        self.made += 1


@pytest.mark.parametrize("seed", first_few(6, range(30)))
def test_every_match_keeps_every_rule_and_every_ticket_ends_once(seed):
    crowd = Crowd(random.Random(seed))
    for _ in range(120):
        crowd.step()
    crowd.lobby.tick(crowd.lobby.now_s + 90)
    assert {name: len(states) for name, states in crowd.lobby.endings().items()} == dict.fromkeys(
        crowd.sent, 1
    )
    assert crowd.made


def most_matches(tickets, team_size):
    """By trying everything. Each ticket is (rating, window, size, fill)."""

    @cache
    def splits(sizes):
        return any(
            sum(some) == team_size for n in range(len(sizes)) for some in combinations(sizes, n)
        )

    def groups(chosen, rest, players):
        """Every match of the `chosen`, whose first has the lowest rating, and some of the rest."""
        if players == 2 * team_size:
            sizes = tuple(sorted(tickets[at][2] for at in chosen))
            if splits(sizes) and (len(set(sizes)) == 1 or all(tickets[at][3] for at in chosen)):
                yield chosen
            return
        for place, at in enumerate(rest):
            rating, window, size, _ = tickets[at]
            meets = all(rating - tickets[c][0] <= min(window + tickets[c][1], 300) for c in chosen)
            if meets and players + size <= 2 * team_size:
                yield from groups((*chosen, at), rest[place + 1 :], players + size)

    @cache
    def best(free):
        most, limit = 0, sum(tickets[at][2] for at in free) // (2 * team_size)
        for group in groups(free[:1], free[1:], tickets[free[0]][2]) if limit else ():
            most = max(most, 1 + best(tuple(at for at in free if at not in group)))
            if most == limit:
                return most
        return max(most, best(free[1:])) if limit else 0

    tickets = sorted(tickets)
    return best(tuple(range(len(tickets))))


@pytest.mark.parametrize(
    ("team_size", "count", "deviation", "fill"),
    first_few(3, [(1, 14, 400, 0), (5, 14, 120, 1), (5, 16, 200, 1), (5, 16, 100, 0.7)]),
)
def test_it_makes_nearly_all_the_matches_that_an_exact_solver_can(
    team_size, count, deviation, fill
):
    rng, made = random.Random(0), Counter()
    for _ in range(100):
        lobby, tickets = Lobby(team_size=team_size, servers=[], like_parties_s=0), []
        for at, lobby.now_s in enumerate(sorted(rng.randrange(100) for _ in range(count))):
            size = min(rng.choice([1, 1, 1, 2, 2, 3, 4, 5]), team_size)
            rating = round(rng.gauss(1500, deviation))
            fills = rng.random() < fill or team_size % size != 0
            lobby.queue(ticket(f"t{at}.", *[rating] * size, fill=fills))
            tickets.append((rating, 50 + 25 * ((100 - lobby.now_s) // 10), size, fills))
        ours, exact = len(lobby.send("lease", lease()).tick(100)), most_matches(tickets, team_size)
        assert ours <= exact
        made.update(ours=ours, exact=exact)
    assert made["exact"] >= 100 and made["ours"] >= 0.95 * made["exact"]
