"""Checks matches against a mode's TOML, plainly, and with none of the product's code.

A *player* is a member as sent, with `party_size`, and with the mode's default attributes.
"""

from collections import Counter
from itertools import combinations, permutations, product
from statistics import fmean


def players_of(ticket, mode):
    defaults, size = mode.get("matchmaking", {}).get("attributes", {}), len(ticket["members"])
    built_in = ({"party_size": size, "rating": one.get("rating")} for one in ticket["members"])
    pairs = zip(ticket["members"], built_in, strict=True)
    return [one | {"has": defaults | one.get("attributes", {}) | more} for one, more in pairs]


def teams_in(mode):
    """Each team's side, its least and most players, and its roles."""
    roles = mode.get("roles", {})
    plain = {"teams": mode.get("teams"), "size": mode.get("team_size", sum(roles.values()) or 1)}
    teams = []
    for side, table in mode.get("sides", {None: plain}).items():
        table = table if isinstance(table, dict) else {"size": table}
        sizes = listed(table["size"])
        teams += [(side, sizes[0], sizes[-1], table.get("roles", roles))] * table.get("teams", 1)
    return teams


def listed(value):
    return value if isinstance(value, list) else [] if value is None else [value]


def at_wait(steps, wait_s):
    return (
        [it for after_s, it in steps if after_s <= wait_s][-1] if isinstance(steps, list) else steps
    )


def keeps(rule, teams, wait_s, sides=(), bots=()):
    everyone = [one["has"] for team in teams for one in team]
    bots = bots or [0] * len(teams)
    scopes = [
        ([one["has"] for one in team], spare) for team, spare in zip(teams, bots, strict=True)
    ]
    scopes = scopes if rule.get("per") == "team" else [(everyone, sum(bots))]
    if wait_s >= rule.get("until_s", float("inf")):
        return True
    if parts := rule.get("any") or rule.get("all"):
        kept = [keeps(part, teams, wait_s, sides, bots) for part in parts]
        return any(kept) if "any" in rule else all(kept)
    if name := rule.get("same"):
        return all(name in one and one[name] == everyone[0].get(name) for one in everyone)
    if name := rule.get("share"):
        common = set.intersection(*(set(listed(one.get(name))) for one in everyone))
        return len(common) >= rule.get("at_least", 1)
    if "in" in rule:
        return all(a[rule["each"]] in listed(b[rule["in"]]) for a, b in permutations(everyone, 2))
    if name := rule.get("each"):
        judged = (one["has"] for one in teams[sides.index(rule["side"])])
        return all(
            a[name] >= b[rule["no_less_than"]] for a in judged for b in everyone if a is not b
        )
    if name := rule.get("distinct"):
        return all(a[name] != b[name] for some, _ in scopes for a, b in combinations(some, 2))
    if name := rule.get("count"):
        counts = ((sum(rule["is"] in listed(it.get(name)) for it in some), n) for some, n in scopes)
        return all(
            rule.get("at_least", 0) - n <= it <= rule.get("at_most", 999) for it, n in counts
        )
    if name := rule.get("balance"):
        combine = max if rule.get("by") == "max" else fmean
        values = [combine([one["has"][name] for one in team]) for team in teams if team]
    else:
        values = [one[rule["of"]] for one in everyone]
    return max(values) - min(values) <= at_wait(rule["within"], wait_s) + 1e-6


def check(row, mode, tickets):
    """Checks a matched decision of `simulate`, given the tickets by id."""
    settings, theirs = mode.get("matchmaking", {}), [tickets[one] for one in row["tickets"]]
    waits_s = [row["at"] - one["at"] for one in theirs]
    players = {one["player_id"]: one for it in theirs for one in players_of(it, mode)}
    teams = [[players[player_id] for player_id in team] for team in row["teams"]]
    assert sorted(player_id for team in row["teams"] for player_id in team) == sorted(players)
    for ticket, wait_s in zip(theirs, waits_s, strict=True):
        party = {one["player_id"] for one in ticket["members"]}
        assert any(party <= set(team) for team in row["teams"]), "a party is split"
        most_ms = at_wait(settings.get("max_ping_ms", 80), wait_s + 1e-6)
        for one in ticket["members"]:
            assert not (players.keys() - party) & set(one.get("blocked", ()))
            assert not one.get("pings") or one["pings"][row["region"]] <= most_ms
    _check_seats(row, mode, teams, max(waits_s) + 1e-6)
    for rule in settings.get("rules", ()):
        assert keeps(rule, teams, min(waits_s) + 1e-6, row["sides"], row["bots"]), (rule, row)


def _check_seats(row, mode, teams, longest_s):
    settings, sizes = mode.get("matchmaking", {}), {}
    shorts = [one for one in listed(settings.get("start_short")) if one["after_s"] <= longest_s]
    assert not any(row["bots"]) or longest_s >= settings["bots_after_s"]
    assert row["sides"] == [side for side, *_ in teams_in(mode) if side]
    for team, bots, (side, least, most, roles) in zip(
        teams, row["bots"], teams_in(mode), strict=True
    ):
        fewer = (it.get("sides", {}).get(side, it.get("team_size", least)) for it in shorts)
        assert min([least, *fewer]) <= len(team) + bots <= most
        sizes.setdefault(side, []).append(len(team) + bots)
        assert not side or all(side in (one.get("sides") or [side]) for one in team)
        if roles:
            given = [row["roles"][one["player_id"]] for one in team]
            assert Counter(given) <= Counter(roles)
            assert all(
                role in (it.get("roles") or roles) for it, role in zip(team, given, strict=True)
            )
    assert all(max(its) - min(its) <= settings.get("uneven", 0) for its in sizes.values())


def has_roles(team, roles):
    choices = product(*(one.get("roles") or roles for one in team))
    return any(Counter(given) == roles for given in choices)
