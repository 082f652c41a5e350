"""`init --from`, and the commands that it prints."""

import csv
import json
import shlex
from collections import Counter

import pytest

from support.deployment import first_few, real_data, run_command
from support.topics import ladder_of


def follow(output):
    """Runs the command that an output ends with."""
    ran = run_command(*shlex.split(output.splitlines()[-1])[1:])
    assert ran.code == 0, ran.err
    return ran.out


D = "2026-03-01"
NESTED = {
    "matches": [{"date": D, "team1": "bob", "team2": "ann", "score": {"ft": [0, 2], "ht": [0, 0]}}]
}
LISTED = [
    {"id": 1, "playedAt": D, "players": [{"name": "bob", "rank": 2}, {"name": "ann", "rank": 1}]}
]
# In each, ann leads and bob is second, after so many matches.
FILES = {
    "times": (
        f"race,date,position,driver,time\n1,{D},1,ann,61.2\n1,{D},2,bob,75\n1,{D},3,cy,95",
        1,
    ),
    "no id": (
        f"Date,Track,Position,Driver,Points\n{D},Spa,1,ann,25\n{D},Spa,2,bob,18\n"
        f"{D},Monza,1,ann,25\n{D},Monza,DNF,bob,0",
        2,
    ),
    "chess": (f"Date,White,Black,Result\n{D},bob,ann,0-1\n2026-03-02,ann,bob,1/2-1/2", 2),
    "winner's score first": (f"Date,Player,Opponent,Result,Score\n{D},bob,ann,L,3-1", 1),
    "won": (f"Date,Name,Opponent,Won\n{D},bob,ann,no", 1),
    "awarded": (f"Date,Home,Away,FTHG,FTAG,FTR\n{D},bob,ann,0,0,A", 1),
    "twin columns": (f"Date,Home,xG,Score,xG,Away\n{D},bob,1.5,1-2,0.5,ann", 1),
    "other result": (f"date,team1,team2,result,winner\n{D},bob,ann,normal,ann", 1),
    "wide winner": (f"Date,Game,bob,ann,Winner\n{D},Hearts,80,20,ann", 1),
    "scoreline": ("Round,Date,Team 1,FT,Team 2\n1,Sun Mar 1 2026,bob,1-2,ann", 1),
    "winner": (f"id,date,team1,team2,winner,margin\n7,{D},bob,ann,ann,3", 1),
    "wide": (f"Date,Game,bob,ann,cy,Total\n{D},Catan,8,10,,18\n{D},Azul,50,60,3,113", 2),
    "wide places": (f"Date,bob,ann,cy\n{D},2,1,3\n2026-03-02,2,1,", 2),
    "numbered": (f"date,player1,score1,player2,score2,player3,score3\n{D},cy,1,bob,2,ann,3", 1),
    "no header": (f"{D},bob,ann,0,2\n2026-03-02,ann,bob,1,1", 2),
    "laps": (f"date,driver,lap time\n{D},bob,1:23.456\n{D},ann,59.9\n{D},cy,2:00", 3),
    "only times": (f"date,heat,runner,time\n{D},1,bob,1:31:50\n{D},1,ann,1:31:44\n{D},1,cy,DNF", 1),
    "golf": (f"match_id,date,player,rank,score\n1,{D},bob,2,80\n1,{D},ann,1,72", 1),
    "outcomes": (
        f"game_id,date,user,result,score\n1,{D},bob,loss,90\n1,{D},ann,win,10\n2,{D},bob,W,5\n2,{D},cy,L,1\n3,{D},ann,W,5\n3,{D},cy,L,1",
        3,
    ),
    "opponents": (f"date,team,opponent,gf,ga,shots\n{D},bob,ann,0,1,3\n{D},ann,bob,1,0,4", 1),
    "mirrored": (f"id,date,team1,team2,score1,score2\n1,{D},bob,ann,0,1\n2,{D},ann,bob,1,0", 1),
    "constructors": (f"raceId,date,driver,team,position\n1,{D},ann,Red,1\n1,{D},bob,Red,2", 1),
    "a bad row": (
        f"date,home,away,home_score,away_score\n{D},bob,ann,0,1\n2026-03-02,ann,bob,NA,NA",
        1,
    ),
    "nested": (json.dumps(NESTED), 1),
    "listed": (json.dumps(LISTED), 1),
}


@pytest.mark.parametrize("kind", FILES)
def test_the_printed_commands_lead_to_the_files_own_leader(embedded, kind):
    text, matches = FILES[kind]
    file = embedded.write("in.json" if text[0] in "[{" else "in.csv", text)
    top = follow(follow(embedded.run("init", "--from", file))).splitlines()
    assert [line.split()[:2] for line in top[2:4]] == [["1", "ann"], ["2", "bob"]]
    assert len(ladder_of(embedded)[1]) == matches
    if "skill" in embedded.given["config"].read_text().partition("boards.")[2]:
        assert embedded.table("arena:all:global:skill")[0][1] == "ann"


def test_it_says_which_columns_it_used_and_keeps_other_numbers_as_stats(embedded):
    text = f"Date,HomeTeam,AwayTeam,FTHG,FTAG,HS,AS,Crowd,Referee\n{D},ann,bob,1,0,9,4,500,Di"
    printed = embedded.run("init", "--from", embedded.write("in.csv", text))
    assert ["score_b", "FTAG"] in map(str.split, printed.splitlines())
    assert "Not used: 'Referee'" in printed
    follow(printed)
    (match,) = ladder_of(embedded)[1].values()
    assert [one["stats"] for one in match["participants"]] == [
        {"s": 9, "crowd": 500},
        {"s": 4, "crowd": 500},
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,winner,loser\n01/02/2026,ann,bob", "--date-format"),
        (f"date,winner,loser\n{D},ann,bob\n{D},Ann,cy", "--similar-ids"),
        ("White,Black,Result\nann,bob,1-0", "--set ended_at"),
        (f"date,winner,loser\n{D},ann,ann", "No match can be read"),
    ],
)
def test_where_the_import_would_fail_it_writes_nothing(embedded, text, message):
    assert message in embedded.error("init", "--from", embedded.write("in.csv", text))
    assert not embedded.given["config"].exists()


def test_seasons_are_the_files_own_and_leave_no_gap(embedded):
    rows = "2024/25,2024-08-10,ann,bob\n2024/25,2025-05-01,ann,bob\n2025/26,2025-08-09,bob,ann"
    file = embedded.write("in.csv", f"Season,date,winner,loser\n{rows}")
    assert "arena:2025-26:global" in follow(embedded.run("init", "--from", file))
    assert embedded.table("arena:2024-25:global")[0] == (1, "ann", 2)
    later = "ended_at,winner,loser\n2026-05-01,bob,ann"
    assert "arena:2025-26:global" in embedded.run(
        "import", "arena", embedded.write("later.csv", later)
    )


@pytest.mark.long
def test_the_nfl_of_2020_has_its_january(embedded):
    file, points = real_data("nfl/games.csv"), Counter()
    with file.open() as games:
        for one in (one for one in csv.DictReader(games) if one["season"] == "2020"):
            ahead = int(one["score1"]) - int(one["score2"])
            for team, lead in ((one["team1"], ahead), (one["team2"], -ahead)):
                points[team] += 3 if lead > 0 else 1 if lead == 0 else 0
    top = follow(follow(embedded.run("init", "--from", file)))
    assert top.startswith("arena:2020:global:table: 32 ranked")
    assert {team: score for _, team, score in embedded.table("arena:2020:global")} == points


@pytest.mark.parametrize(
    ("name", "board", "leader"),
    first_few(
        1,
        [
            ("league/season-2324.csv", "all", (1, "Man City", 91)),
            ("formula1/results.csv", "2007", (1, "kimi-raikkonen", 110)),
        ],
    ),
)
def test_other_real_files(embedded, name, board, leader):
    follow(follow(embedded.run("init", "--from", real_data(name))))
    assert embedded.table(f"arena:{board}:global")[0] == leader


def test_numbers_beside_two_columns_of_the_same_names_are_no_ones_scores(new_site):
    site = new_site(config=None)
    rows = (f"2026-03-0{at + 1},c{at},c{(at + 1) % 5},{at},2,7,9\n" for at in range(5))
    file = site.write(
        "a.csv", "Beendet,Heim,Gast,Tore Heim,Tore Gast,Ecken 1,Fouls 2\n" + "".join(rows)
    )
    assert "--map" in site.error("init", "--from", file)
