"""What other programs call our fields."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..files.table import simplified

_SYNONYMS = {
    "ended_at": "endtime endat ended finishedat finishtime completedat playedat date datetime "
    "timestamp matchdate gamedate racedate utcdate day time ts at end when createdat",
    "started_at": "starttime startat startedon",
    "match_id": "match matchuuid gameid raceid metaid id sessionid lobbyid game",
    "player_id": "player userid accountid user username playername driverid driver name athlete "
    "runner rider competitor nickname gamertag puuid uid",
    "place": "position placement rank finish pos finishposition",
    "outcome": "result won win iswinner victory winner wl",
    "score": "points pts",
    "time": "time laptime totaltime racetime finishtime besttime bestlap duration elapsed seconds "
    "times timems timesec strokes",  # a score of which the lowest wins
    "team": "teamid side",
    "result": "score ft finalscore scoreline outcome ftr res wl won win",
    "winner": "winnerid winnername winningteam winningplayer won wonby victor",
    "own": "team player playerid name club teamname",  # in a row for each side
    "opponent": "opp opponentid opponentname against vs versus",
    "own_score": "score goals points pts gf goalsfor pointsfor pf teamscore scored for",
    "opponent_score": "oppscore opppts ga goalsagainst pointsagainst pa conceded opponentgoals "
    "opponentpoints scoreagainst against",
    "clock": "time timeofday endtime kickoff hour utctime",
    "season": "seasonid seasonname",
    "track": "course circuit map stage level",
    "by": "amount points delta adjustment",
    "rating": "elo mmr mu",
    "uncertainty": "deviation rd sigma",
}
# These tell apart the matches of one day.
TURNS = ("game", "match", "race", "round", "heat", "lobby", "table")
OCCASIONS = (
    *TURNS,
    "track",
    "circuit",
    "course",
    "grandprix",
    "event",
    "tournament",
    "session",
    "stage",
)
# Numbers under these names are neither stats nor a player's scores.
LABELS = (*OCCASIONS, "week", "season", "year", "id", "no", "number", "total", "sum", "version")
PLAYER_STEMS = (
    *("playerid", "teamid", "player", "team", "id", "", "playername", "teamname", "name", "p"),
    *("userid", "user", "username", "side", "club", "fighter", "model"),
)
SCORE_STEMS = (
    *("score", "goals", "ftg", "scoreft", "points", "pts", "teamscore", "playerscore", "pscore"),
    *("goal", "teamgoals", "runs", "sets", "games", "time"),
)
SIDES = (
    *(("a", "b"), ("1", "2"), ("home", "away"), ("home", "visitor"), ("h", "a")),
    *(("white", "black"), ("red", "blue"), ("one", "two"), ("0", "1")),
)
WINNING_SIDES = (("winner", "loser"), ("winning", "losing"), ("won", "lost"), ("w", "l"))


class Pair(NamedTuple):
    """Two columns whose names differ only in the side, such as `home_goals` and `away_goals`."""

    stem: str
    a: str
    b: str


def synonyms(field: str) -> list[str]:
    """Returns the simplified names of a field, the likeliest first."""
    return [simplified(field), *_SYNONYMS.get(field, "").split()]


def header_names() -> set[str]:
    """Returns all simplified names that suggest a header."""
    stems = *PLAYER_STEMS, *SCORE_STEMS
    sided = (name for pair in SIDES[1:] for x in pair for y in stems for name in (x + y, y + x))
    words = (word for field in _SYNONYMS for word in synonyms(field))
    return {name for name in (*words, *sided) if len(name) > 2 and not name.isdigit()}


def names_of(column: str) -> set[str]:
    """Returns the simplified names that a column answers to. A path has those of its end too."""
    steps = column.rpartition("*.")[2].split(".")
    tails = [steps, steps[-2:], steps if steps[-1] in ("id", "name") else steps[-1:]]
    return {simplified("".join(tail)) for tail in tails}


def pairs(columns: Iterable[str], sides: Iterable[tuple[str, str]]) -> Iterator[Pair]:
    named = {simplified(column): column for column in columns}
    for ours, theirs in sides:
        for name, column in named.items():
            for at in (at for at in range(len(name)) if name.startswith(ours, at)):
                before, after = name[:at], name[at + len(ours) :]
                if other := named.get(before + theirs + after):
                    yield Pair(before + after, column, other)
