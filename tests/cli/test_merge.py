"""Two accounts become one, and a mode or a board gets another name."""

import random

import pytest

from support.build import duel, match, ms, player
from support.deployment import first_few
from support.history import HOUR_MS, PLAYERS, RULES, START_MS, rows_of
from support.season import APRIL, MARCH, begin, digest, scores
from support.season import RULES as USUAL


def all_of(site):
    replay = site.client.replay("arena")
    plays = replay.participations()["match_id", "player_id", "rating_after"]
    boards = [
        site.table(f"{span}:{name}") for span in (MARCH, APRIL) for name in ("table", "skill")
    ]
    return replay.standings().rows(), sorted(plays.rows()), boards


@pytest.mark.parametrize("seed", first_few(1, range(15)))
def test_a_merge_equals_an_import_under_one_id(new_site, seed):
    def played(at, names):
        players = (player(names.get(who, who), score) for who, score in pairs[at])
        return match(f"m{at}", times[at], *players, region="eu")

    rng, merged, single = random.Random(seed), new_site(), new_site()
    *olds, new = same = rng.sample(PLAYERS, 3)
    pairs = [[(who, float(rng.randrange(4))) for who in rng.sample(PLAYERS, 2)] for _ in range(70)]
    pairs = [one for one in pairs if not {who for who, _ in one} <= {*same}]
    times = [START_MS + hour * HOUR_MS for hour in rng.sample(range(60 * 24), len(pairs))]
    for site, names in ((merged, {}), (single, dict.fromkeys(olds, new))):
        site.rules(RULES.format(k=20))
        site.client.import_results("arena", rows_of(played(at, names) for at in range(40)))
        site.client.adjust(
            f"{MARCH}:table", names.get(olds[0], olds[0]), by=2, reason="r", at="2026-03-05"
        )
        if site is merged:  # in a chain, or both at once
            site.client.merge("arena", olds[0], rng.choice([olds[1], new]), reason="r", yes=True)
            site.client.merge("arena", olds[1], new, reason="r", yes=True)
        site.report("arena", [played(at, names) for at in range(40, len(pairs))])
        site.client.run_until_idle()
    assert all_of(merged) == all_of(single)
    merged.run("verify", "arena")


@pytest.mark.long
def test_a_reverted_merge_leaves_each_result_with_the_account_that_played_it(site, new_site):
    plain, later = begin(new_site()), [duel("9", ms("2026-03-09"), "ann", "bob")]
    done = begin(site).json("merge", "arena", "ann", "cy", "--reason=same person")
    site.report("arena", later)
    site.run("run", "--until-idle")
    assert scores(site, f"{MARCH}:table") == {"cy": 6, "bob": 3}
    site.run("revert", "arena", "--offset", done["offset"], "--reason=twins")
    plain.report("arena", later)
    plain.run("run", "--until-idle")
    assert all_of(site) == all_of(plain)


def test_a_doubtful_merge_needs_a_yes(embedded):
    site = begin(embedded)
    before = digest(site)
    assert "'anne' has not played" in site.error("merge", "arena", "ann", "anne", "--reason=r")
    assert "both played in 1 match(es), such as 1" in site.error(
        "merge", "arena", "ann", "bob", "--reason=r"
    )
    assert (
        site.json("merge", "arena", "ann", "bob", "--reason=r", "--dry-run")["shared_matches"] == 1
    )
    assert digest(site) == before
    site.run("merge", "arena", "ann", "bob", "--reason=r", "--yes")
    assert scores(site, f"{MARCH}:table") == {"bob": 3, "cy": 0}
    assert "one account already" in site.error("merge", "arena", "bob", "ann", "--reason=r")


def test_erasing_an_account_erases_those_that_were_merged_into_it(embedded):
    site = begin(embedded)
    done = site.json("merge", "arena", "ann", "cy", "--reason=r")
    assert "'ann' was merged with them" in site.error("erase", "arena", "cy", "--reason=r")
    site.run("erase", "arena", "cy", "--reason=r", "--yes")
    site.run("revert", "arena", "--offset", done["offset"], "--reason=r")
    assert scores(site, f"{MARCH}:table") == {"bob": 3}


@pytest.mark.parametrize("since", ["start", "2026-04"])
def test_a_renamed_mode_and_board_keep_their_ratings_and_standings(new_site, since):
    site, plain = begin(new_site()), begin(new_site())
    renamed = USUAL.replace("modes.duel", "modes.solo").replace("boards.table", "boards.league")
    for one in (site, plain):
        one.run("adjust", f"{APRIL}:table", "cy", "--by=5", "--reason=r")
    site.rules(renamed + 'modes.solo.formerly = ["duel"]\nboards.league.formerly = ["table"]')
    impact = site.json("rules", "apply", "arena", "--from", since, "--reason=r", "--dry-run")[
        "impact"
    ]
    assert [impact[name] for name in ("scores_moved", "ratings_moved", "stranded_adjustments")] == [
        0
    ] * 3
    site.run("rules", "apply", "arena", "--from", since, "--reason=r")
    for one, modes in ((site, ["duel", "solo"]), (plain, ["duel", "duel"])):
        one.report(
            "arena",
            [
                duel(f"x{at}", ms("2026-04-09") + at, "cy", "ann", mode=mode)
                for at, mode in enumerate(modes)
            ],
        )
        one.run("run", "--until-idle")
    assert site.table(f"{APRIL}:league") == plain.table(f"{APRIL}:table")
    assert site.table(f"{APRIL}:skill") == plain.table(f"{APRIL}:skill")
    site.run("verify", "arena")
