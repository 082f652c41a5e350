"""Where seasons begin and end, how they are addressed, and how ratings cross them."""

import pytest

from ladderlog import NotFound
from ladderlog.core.address import Address
from ladderlog.core.timeline import Timeline
from support.build import command, duel, ladder_of, ms, rules, tables

LISTED = "dates = [{ name = 'a', first = 2026-03-01, last = 2026-03-31 }]"
MOSCOW, BERLIN = "timezone = 'Europe/Moscow'", "timezone = 'Europe/Berlin'"
DAILY_IN_BRAZIL = "days = 1, first = 2018-01-01, timezone = 'America/Sao_Paulo'"


def span_at(game, address, time_ms):
    return Address.parse(f"g:{address}").resolve(Timeline.of(game).outlines, time_ms).span


def seasons_of(game, *matches):
    boards = tables(ladder_of(game, *matches))
    return [name.split(":")[0] for name in boards if ":global:" in name]


@pytest.mark.parametrize(
    ("seasons", "last_moment", "before", "after"),
    [
        (f"every = 'month', {MOSCOW}", "2026-03-31T20:59:59.999Z", "2026-03", "2026-04"),
        (f"every = 'month', {BERLIN}", "2026-03-31T21:59:59.999Z", "2026-03", "2026-04"),
        (f"every = 'month', {BERLIN}", "2026-10-31T22:59:59.999Z", "2026-10", "2026-11"),
        ("every = 'year'", "1969-12-31T23:59:59.999Z", "1969", "1970"),
        ("every = 'week'", "2026-03-15T23:59:59.999Z", "2026-W11", "2026-W12"),  # a Sunday
        ("every = 'week'", "2027-01-03T23:59:59.999Z", "2026-W53", "2027-W01"),
        ("every = 'week'", "2025-12-28T23:59:59.999Z", "2025-W52", "2026-W01"),
        (f"every = 'week', {BERLIN}", "2026-03-29T21:59:59.999Z", "2026-W13", "2026-W14"),
        ("days = 14, first = 2026-03-02", "2026-03-01T23:59:59.999Z", "2026-02-16", "2026-03-02"),
        # Here midnight is skipped, and then an hour before midnight is repeated.
        (DAILY_IN_BRAZIL, "2018-11-04T02:59:59.999Z", "2018-11-03", "2018-11-04"),
        (DAILY_IN_BRAZIL, "2018-02-18T02:59:59.999Z", "2018-02-17", "2018-02-18"),
        (LISTED, "2026-02-28T23:59:59.999Z", "before-a", "a"),
        (LISTED, "2026-03-31T23:59:59.999Z", "a", "after-a"),
    ],
)
def test_a_season_ends_at_local_midnight(seasons, last_moment, before, after):
    game, at = rules(f"seasons = {{ {seasons} }}"), ms(last_moment)
    old, new = game.calendar.season_at(at), game.calendar.season_at(at + 1)
    assert (old.name, old.end_ms, new.start_ms, new.name) == (before, at + 1, at + 1, after)
    named = [game.calendar.season_named(name) for name in (before, after, "2026-W54")]
    assert named == [old, new, None]
    assert span_at(game, "current:global", at) == before
    assert span_at(game, "current:global", at + 1) == after


def test_a_region_may_start_later():
    game = rules("regions = ['eu', 'na']\nseasons = { every = 'month', stagger_hours.na = 8 }")
    early = ms("2026-04-01T07:59")
    assert seasons_of(game, duel("m", early, "a", "b", region="eu")) == ["2026-04"]
    assert seasons_of(game, duel("m", early, "a", "b", region="na")) == ["2026-03"]
    assert span_at(game, "current:na", early) == "2026-03"


def test_a_match_may_go_by_its_start():
    game = rules("seasons = { every = 'month', by = 'start' }")
    across = duel("m", ms("2026-04-01T07:59"), "a", "b", started_at=ms("2026-03-31T23:50"))
    assert seasons_of(game, across) == ["2026-03"]


@pytest.mark.parametrize(
    ("text", "span"),
    [
        ("current:global:daily", "day/2026-04-15"),
        ("2026-03:global:daily", "day/2026-03-31"),
        ("all:global:daily:2020-02-29", "day/2020-02-29"),
        ("2026-03:global:ever", "all/all"),
        ("all:global:daily:2026-02-30", None),
        ("all:global:table", None),
        ("current:global:table:2026-04-15", None),
    ],
)
def test_a_period_is_addressed_with_any_season(text, span):
    boards = "table.by = 'score', daily = { by = 'score', period = 'day' }, "
    boards += "ever = { by = 'score', period = 'all' }"
    game = rules(f"seasons.every = 'month'\nboards = {{ {boards} }}")
    if span:
        assert span_at(game, text, ms("2026-04-15")) == span
    else:
        with pytest.raises(NotFound):
            span_at(game, text, ms("2026-04-15"))


@pytest.mark.parametrize(
    ("setting", "rating"),
    [
        ("", 1516),
        ("new_season.pull = 0.5", 1504),
        ("new_season.reset = true", 1500),
        ("decay = { after_days = 58, per_day = 2 }", 1510),
    ],
)
def test_a_rating_crosses_two_flips(setting, rating):
    game = rules(f"seasons.every = 'month'\n[modes.duel]\nrating.system = 'elo'\n{setting}")
    ladder = ladder_of(
        game, duel("1", ms("2026-03-01"), "a", "b"), duel("2", ms("2026-05-01"), "a", "new")
    )
    gain = 32 / (1 + 10 ** ((rating - 1500) / 400))
    assert ladder.ratings("duel")["value"][0] == pytest.approx(rating + gain)


def test_an_idle_player_decays_on_the_board_day_by_day_down_to_the_floor():
    game = rules(
        "boards.it.by = 'rating'\n[modes.duel]\nrating.system = 'elo'\n"
        "decay = { after_days = 7, per_day = 5 }"
    )
    played = duel("1", ms("2026-03-01"), "a", "b")

    def shown(day):
        ladder = ladder_of(game, played, command("day", {"at": ms(day)}, day))
        return [score for *_, score in tables(ladder)["all:global:it"]]

    assert shown("2026-03-08") == [1516, 1484]
    assert shown("2026-03-10") == [1506, 1484]
    assert shown("2026-04-01") == [1500, 1484]
