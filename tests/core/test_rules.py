"""What a rules file may say, and how its mistakes are told."""

import pytest

from ladderlog import Invalid
from ladderlog.core.rules import Rules
from support.build import rules


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("region = []", "games.arena.region: unknown key"),
        ('regions = "eu"', "games.arena.regions: input should be a valid list"),
        ('regions = ["eu", "eu"]', "games.arena.regions: name each region once"),
        ('regions = ["e:u"]', "games.arena.regions.0: 'e:u' cannot be a name"),
        ('seasons.every = "eon"', "games.arena.seasons.every: input should be"),
        ('seasons = { every = "year", timezone = "Mars" }', "seasons.timezone: 'Mars' is not a"),
        ('modes.duel.rating.system = "elk"', "games.arena.modes.duel.rating: system should be"),
        ('modes.duel.rating = { system = "elo", k = nan }', "games.arena.modes.duel.rating.k: "),
        ("modes.duel.rating.k = 32", "games.arena.modes.duel.rating.k: unknown key"),
        ("modes.duel.integrity.weights.wins = 2", "duel.integrity: each weight must be below"),
        ("modes.duel.integrity.weights.luck = 1", "integrity: weights: 'luck' is not one of"),
        ("modes.duel.team_size = 5", "games.arena.modes.duel: matchmaking needs `teams`"),
        (
            "seasons.dates = [{ name = 'a', first = 2026-01-01, last = 2026-02-01 },"
            "{ name = 'b', first = 2026-02-01, last = 2026-03-01 }]",
            "games.arena.seasons: dates: a and b overlap",
        ),
        ("seasons.dates = [{ name = 'all', first = 2026-01-01, last = 2026-02-01 }]", "is taken"),
        ("seasons.dates = []", "games.arena.seasons: dates lists no season"),
        ("seasons.days = 14", "games.arena.seasons: days and first go together"),
        ("seasons.stagger_hours.eu = 1", "seasons.stagger_hours: 'eu' is not a region"),
        ("boards.top.ties = []", "games.arena.boards.top.by: this key is required"),
        ('boards.top = { by = "score", ties = ["luck"] }', "games.arena.boards.top.ties.0: "),
        ('boards.top = { by = "points", points.won = 2 }', "boards.top.points.won: unknown key"),
        ('boards.top = { by = "best", points = [1] }', "games.arena.boards.top: points has no"),
        ('boards.top = { by = "rating", mode = "duo" }', "games.arena.boards.top.mode: 'duo' is"),
        (
            'modes = { a = {}, b = {} }\nboards.top.by = "rating"',
            "top.mode: a board by rating needs",
        ),
    ],
)
def test_a_mistake_names_its_key(toml, message):
    with pytest.raises(Invalid, match=message):
        rules(toml)


def test_the_recorded_rules_read_back_with_their_defaults_written_out():
    game = rules(
        'modes.duel.rating.system = "elo"\nboards.top = { by = "points", points = [2, 1] }'
    )
    assert '"k":32.0' in game.recorded()
    assert Rules.model_validate_json(game.recorded()).recorded() == game.recorded()
