"""A simulated population of duellists, with cheats of each kind planted in it.

Scores are log-normal. A tenth of the players improve as they go, a fifth join late, some play for
hours on end, some share a home or change their device, and the best 50 meet only each other.
"""

import math
import random
from collections import defaultdict
from typing import NamedTuple

KINDS = ("aimbot", "injector", "bot", "pair", "ring", "boosted", "smurf", "farm")
DAY_S, MATCH_S, ELITE = 86_400, 420, 50


class Played(NamedTuple):
    match: dict
    devices: dict  # by player
    cheats: list  # the players who have begun to cheat


class Player:
    def __init__(self, rng, name, days):
        self.name, self.device, self.kind, self.mates = name, rng.getrandbits(62) + 1, None, []
        self.joins = rng.randrange(days // 3, days - 2) if rng.random() < 0.2 else 0
        self.skill = rng.gauss(-0.7, 0.7) if self.joins else rng.gauss(0, 1)
        self.style, self.gain = rng.gauss(0, 0.25), rng.uniform(0.004, 0.012) * (rng.random() < 0.1)
        self.hour, self.appetite = rng.gauss(19, 3), rng.lognormvariate(1.8, 0.5)
        self.cheats_from, self.is_elite, self.shown = math.inf, False, self.skill

    def slots(self, rng, day):
        """When they play on a day, as slots since the start. People rest in every other."""
        if day < self.joins:
            return range(0)
        if self.kind == "bot" and day >= self.cheats_from:
            return range(day * DAY_S // MATCH_S, (day + 1) * DAY_S // MATCH_S)
        is_cheating = day >= self.cheats_from
        if is_cheating and self.mates:  # they log in together
            rng, self = random.Random(f"{self.mates[0].name} {day}"), self.mates[0]
        count = min(
            round(rng.expovariate(1 / self.appetite)) + 5 * (is_cheating or self.is_elite), 60
        )
        start = int(
            (day * DAY_S + 3600 * (self.hour + (0 if self.mates else rng.gauss(0, 1)))) // MATCH_S
        )
        return range(start - start % 2, start - start % 2 + 2 * count, 2)


def crowd(seed, players=2000, days=24, cheats=12):
    """Matches in order of time. There are about `cheats` of each kind."""
    rng = random.Random(seed)
    everyone = [Player(rng, f"p{at}", days) for at in range(players)]
    for one in sorted(everyone, key=lambda one: -one.skill)[:ELITE]:
        one.is_elite, one.hour = True, 20
    for one, other in zip(everyone[: players // 20], everyone[players // 20 :], strict=False):
        one.device = other.device
    _plant(
        rng,
        [one for one in everyone[players // 10 :] if not one.is_elite and not one.joins],
        days,
        cheats,
    )
    kinds, slots = {one.name: one.kind for one in everyone if one.kind}, defaultdict(dict)
    for day in range(days):
        for one in everyone:
            for slot in one.slots(rng, day):
                slots[slot][one] = day
    return kinds, [played for slot in sorted(slots) for played in _round(rng, slot, slots[slot])]


def _plant(rng, candidates, days, cheats):
    for kind in KINDS:
        size = {"pair": 2, "ring": 4, "farm": 4, "bot": 4}.get(kind, 1)
        for _ in range(cheats // size):
            group, day = [candidates.pop() for _ in range(size)], rng.randrange(days // 2, days - 6)
            for one in group:
                one.kind, one.cheats_from, one.mates = kind, day, group if size > 1 else []
                one.hour = group[0].hour
                if kind == "smurf":
                    one.joins, one.skill, one.shown = day, rng.uniform(1.8, 2.6), -0.7


def _round(rng, slot, present):
    cheating = {one for one, day in present.items() if day >= one.cheats_from}
    pairs = []
    free = dict(present)
    for one in present:
        if (
            one in cheating
            and one.mates
            and one.kind != "bot"
            and one in free
            and rng.random() < 0.7
        ):
            at = one.mates.index(one)
            victim = (
                rng.choice(one.mates[1:])
                if one.kind == "farm"
                else one.mates[(at + 1) % len(one.mates)]
            )
            is_turn = at == 0 if one.kind == "farm" else (at + slot // 2) % 2 == 0
            if is_turn and victim in free:
                pairs.append((one, victim, True))
                del free[one], free[victim]
    for is_elite in (True, False):
        pool = [one for one in free if one.is_elite == is_elite]
        pool.sort(key=lambda one: rng.random() if is_elite else one.shown + rng.gauss(0, 0.4))
        pairs += [(one, other, False) for one, other in zip(pool[::2], pool[1::2], strict=False)]
    return [_play(rng, slot, *pair, cheating) for pair in pairs]


def _play(rng, slot, one, other, is_fixed, cheating):
    forms, participants, devices = [], [], {}
    for who in (one, other):
        kind = who.kind if who in cheating else None
        who.skill += who.gain
        if rng.random() < 0.002:
            who.device = rng.getrandbits(62) + 1
        form = who.skill + rng.gauss(0, 1) + 2.5 * (kind in ("aimbot", "boosted"))
        is_injected = kind == "injector" and rng.random() < 0.35
        forms.append(form + 4 * is_injected)
        score = math.exp(4 + 0.35 * form + 0.35 * who.style + rng.gauss(0, 0.15)) * (
            8 if is_injected else 1
        )
        devices[who.name] = (
            who.mates[0].device if kind in ("farm", "bot") else who.device + (kind == "boosted")
        )
        participants.append(
            {
                "player_id": who.name,
                "team": None,
                "place": None,
                "score": float(round(score)),
                "left": False,
            }
        )
    has_won = is_fixed or forms[0] > forms[1]
    step = 0.12 * (has_won - 1 / (1 + math.exp(1.2 * (other.shown - one.shown))))
    one.shown, other.shown = one.shown + step, other.shown - step
    for entry, won in zip(participants, (has_won, not has_won), strict=True):
        entry["outcome"] = "win" if won else "loss"
    start_ms = 1_767_225_600_000 + 1000 * slot * MATCH_S
    match = {
        "match_id": f"{slot}-{one.name}",
        "mode": "duel",
        "region": None,
        "started_at": start_ms,
        "ended_at": start_ms + rng.randint(200_000, 400_000),
        "team_scores": False,
        "sequence": None,
        "participants": participants,
    }
    return Played(match, devices, [who.name for who in (one, other) if who in cheating])
