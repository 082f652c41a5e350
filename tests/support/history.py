"""A seeded season in which operators do a little of everything, through the client."""

import random
from contextlib import suppress

from ladderlog import Invalid, NotFound
from support.build import match, ms, player

RULES = """
[games.arena]
tokens = false
regions = ["eu", "na"]
seasons.every = "month"
modes.duel = {{ rating = {{ system = "elo", k = {k} }}, integrity.highest_score = 100 }}
boards.table.by = "points"
boards.skill.by = "rating"
boards.outcomes = {{ by = "sum(score)", group_by = "outcome", period = "all" }}
"""
START_MS, HOUR_MS = ms("2026-03-01"), 3_600_000
PLAYERS = [f"player-{name}" for name in "abcdefgh"]


def rows_of(matches):
    return [
        {name: one[name] for name in ("match_id", "ended_at", "region")}
        | {name: its[name] for name in ("player_id", "score")}
        for one in matches
        for its in one["participants"]
    ]


class History:
    def __init__(self, site, seed):
        self.site, self.client, self.rng = site, site.client, random.Random(seed)
        self.matches, self.undoable = {}, []
        site.rules(RULES.format(k=20))
        self.client.import_results("arena", rows_of(self.new_matches(25)))

    def new_matches(self, count):
        ids = [f"m{len(self.matches) + at}" for at in range(count)]
        return [self._played(one) for one in ids]

    def _played(self, match_id):
        rng = self.rng
        players = (player(one, float(rng.randrange(5))) for one in rng.sample(PLAYERS, 2))
        ended_at = START_MS + rng.randrange(60 * 24) * HOUR_MS + len(self.matches)
        self.matches[match_id] = match(
            match_id, ended_at, *players, region=rng.choice(["eu", "na"])
        )
        return self.matches[match_id]

    def act(self, times=1):
        jobs = [self.play, self.hold, self.correct, self.void, self.adjust, self.ban, self.merge]
        jobs += [self.review, self.revert, self.change_rules, self.erase, self.seed]
        for job in self.rng.choices(jobs, k=times):
            with suppress(Invalid, NotFound):  # such as a second void of one match
                if offset := getattr(job(), "offset", None):
                    self.undoable.append(offset)

    def play(self, matches=None):
        self.client.report("arena", matches or self.new_matches(4))
        self.client.run_until_idle()

    def hold(self):
        (too_good,) = self.new_matches(1)
        too_good["participants"][0]["score"] = 101.0
        self.play([too_good])

    def review(self):
        cases = [one.case for one in self.client.cases("arena")][:1]
        return self.client.review(
            "arena", self.rng.choice(["approve", "reject"]), *cases, reason="r"
        )

    def correct(self):
        rows = rows_of([self._played(self._some_match())])
        return self.client.backfill("arena", rows, reason="r", yes=True)

    def void(self):
        return self.client.void("arena", self._some_match(), reason="r")

    def adjust(self):
        by = self.rng.randrange(1, 9)
        return self.client.adjust("arena:2026-03:global:table", self._someone(), by=by, reason="r")

    def ban(self):
        return self.client.ban("arena", self._someone(), reason="r", void_matches=self._toss())

    def merge(self):
        return self.client.merge("arena", *self.rng.sample(PLAYERS, 2), reason="r", yes=True)

    def erase(self):
        self.client.erase("arena", self._someone(), reason="r", yes=True)

    def seed(self):
        rows = [{"player_id": one, "rating": 1400.0} for one in self.rng.sample(PLAYERS, 2)]
        return self.client.seed("arena", rows, mode="duel", at="2026-03-20")

    def revert(self):
        offset = self.rng.choice(self.undoable or [1])
        return self.client.revert("arena", offset=offset, reason="r", yes=True)

    def change_rules(self):
        self.site.rules(RULES.format(k=self.rng.randrange(10, 40)))
        since = "start" if self._toss() else "2026-04"
        return self.client.apply_rules("arena", since=since, reason="r")

    def _some_match(self):
        return self.rng.choice(list(self.matches))

    def _someone(self):
        return self.rng.choice(PLAYERS)

    def _toss(self):
        return self.rng.random() < 0.5


def audit(site, *flags):
    """All by which a team would tell that two deployments hold the same season."""
    return {
        "digest": site.json("replay", "arena", *flags)["digest"],
        "cases": site.json("review", "list", "arena", "--all"),
        "changes": site.json("changes", "arena"),
        "offsets": site.json("offsets", "arena"),
        "marks": site.json("mark", "arena"),
        "match": site.json("explain", "arena", "--match=m1"),
        "boards": [site.table(f"arena:2026-0{month}:global:skill") for month in (3, 4)],
    }
