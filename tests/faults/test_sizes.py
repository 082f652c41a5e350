"""What is too large for a topic is split, cut down or rejected, and stops no flow."""

import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, NewTopic

from ladderlog import Invalid, Unavailable, encode_command, encode_result
from ladderlog.log.log import COMMANDS, MATCHES, PROFILES, REQUESTS, RESULTS, ledger
from ladderlog.schemas.matchmaking import decode_decision, decode_request
from ladderlog.schemas.records import decode_entry
from support.build import duel, match, ms, player
from support.deployment import eventually, server
from support.http import bearer, ok, result, serve

RULES = "[games.arena]\ntokens = false\n"
LOBBY = "[games.arena.modes.it]\nteams = {}\nteam_size = {}\n"
EMOJI, CJK, ASCII = (0x1F300, 0x1F5FF), (0x4E00, 0x9FA5), (97, 122)
KEPT = {
    "ledger.arena": {"retention.ms": "-1"},
    "profiles": {"cleanup.policy": "compact"},
    "forecasts": {"cleanup.policy": "compact"},
    "requests": {"message.timestamp.type": "LogAppendTime"},
}


def ids(count, letters=EMOJI, length=200, seed=0):
    rng, alphabet = random.Random(seed), list(map(chr, range(*letters)))
    return ["".join(rng.choices(alphabet, k=length)) for _ in range(count)]


@pytest.fixture
def by_hand(new_site, kafka_admin):
    """A site on Kafka, some of whose topics have Kafka's own limit on a record."""

    def make(rules, *names, **config):
        site = new_site("kafka")
        site.rules(rules)
        topics = [
            NewTopic(f"{site.given['prefix']}.{name}", 1, 1, config=KEPT.get(name, {}) | config)
            for name in names
        ]
        for made in kafka_admin.create_topics(topics).values():
            made.result()
        return site

    return make


def set_limit(admin, site, topic, limit):
    entry = ConfigEntry(
        "max.message.bytes", str(limit), incremental_operation=AlterConfigOpType.SET
    )
    name = f"{site.given['prefix']}.{topic}"
    resource = ConfigResource("topic", name, incremental_configs=[entry])
    admin.incremental_alter_configs([resource])[resource].result()
    asked = ConfigResource("topic", name)
    eventually(
        lambda: admin.describe_configs([asked])[asked].result()[entry.name].value == str(limit)
    )


def send_compressed(site, topic, value):
    settings = {"compression.type": "gzip", "message.max.bytes": 20_000_000}
    producer = Producer({"bootstrap.servers": server("kafka"), **settings})
    producer.produce(f"{site.given['prefix']}.{topic}", value)
    assert producer.flush(30) == 0


def decisions(site, kind):
    return [one.body for one in map(decode_decision, site.read(MATCHES)) if one.kind == kind]


def queue(site, parties, server_id="s"):
    site.client.request(
        "arena", "lease", {"server_id": server_id, "capacity": 1000, "seconds": 600}
    )
    site.client.request("arena", "ticket", *parties)
    site.run("run", "--until-idle")


def solos(player_ids):
    return [
        {"ticket_id": str(at), "members": [{"player_id": one}]} for at, one in enumerate(player_ids)
    ]


def test_findings_are_cut_down_and_the_verdict_stands(by_hand):
    site = by_hand(RULES, "ledger.arena", "results")
    sides = [player(one, 1, team=str(at % 2)) for at, one in enumerate(ids(1000, CJK))]
    times = {"started_at": ms("2026-03-01T10:00")}
    site.report("arena", [match(name, ms("2026-03-01T11:00"), *sides, **times) for name in "ab"])
    site.run("run", "--until-idle")
    first, second = map(decode_entry, site.read(ledger("arena"))[1:3])
    assert (first.verdict, second.verdict, site.rejects()) == ("accepted", "held", [])
    *kept, note = second.findings
    assert kept and note["limits"] == [{"name": "findings_left_out", "value": 1000 - len(kept)}]
    (case,) = site.json("review", "list", "arena")["cases"]
    assert "overlap_s" in case["why"] and "findings_left_out" in case["why"]


def test_final_ranks_are_paged_by_their_bytes(by_hand):
    site = by_hand(RULES + 'seasons.every = "month"', "events")
    players = ids(3000, CJK, 120)
    rows = [
        f"2026-03-01,{one},{other}\n"
        for one, other in zip(players[::2], players[1::2], strict=True)
    ]
    site.run("import", "arena", site.write("all.csv", "ended_at,winner,loser\n" + "".join(rows)))
    site.run("close", "arena")
    events = site.client.events(99)
    pages = [one for one in events if one["board"] == events[0]["board"]]
    assert [one["page"] for one in pages] == list(range(1, pages[0]["pages"] + 1))
    assert sorted(rank["player_id"] for one in pages for rank in one["ranks"]) == sorted(players)
    assert len({one["id"] for one in pages}) == len(pages) > 1


@pytest.mark.long
def test_a_release_of_many_seats_is_split(by_hand):
    site = by_hand(RULES + LOBBY.format(2, 1), "requests", "results")
    match_ids = ids(4000, CJK)
    site.report("arena", [duel(one, 1, f"a{at}", f"b{at}") for at, one in enumerate(match_ids)])
    site.run("run", "--until-idle")
    released = [
        one for value in site.read(REQUESTS) for one in decode_request(value).body["match_ids"]
    ]
    assert released == match_ids
    assert site.log.bounds(ledger("arena"))[1] == 4001


def test_a_match_that_its_topic_cannot_take_is_called_off_aloud(by_hand, kafka_admin):
    site = by_hand("[games.arena]\n" + LOBBY.format(1000, 1), "matches")
    tickets = solos(ids(1000))
    queue(site, tickets)
    ended = decisions(site, "ended")
    assert len(ended) == 1000 and {one["state"] for one in ended} == {"refused"}
    assert f"too large for the topic {site.given['prefix']}.matches" in ended[0]["reason"]
    assert "--add-config max.message.bytes=8000000" in site.run("doctor")
    set_limit(kafka_admin, site, "matches", 8_000_000)
    queue(site, tickets)
    assert [len(one["tickets"]) for one in decisions(site, "matched")] == [1000]


def test_a_long_list_of_servers_is_cut_from_the_forecast(by_hand):
    site = by_hand(RULES + LOBBY.format(2, 1), "forecasts")
    leases = [{"server_id": one, "capacity": 2, "seconds": 600} for one in ids(2000)]
    site.client.request("arena", "lease", *leases)
    queue(site, solos("ab"))
    assert len(decisions(site, "matched")) == 1
    assert 500 < len(site.json("queues", "arena")["servers"]) < 2000


def test_a_cut_reject_is_redriven_whole_or_not_at_all(by_hand, kafka_admin):
    site = by_hand(RULES, "rejects", "results")
    unknown = duel("big", 1, "ann", "bob", region="eu") | {"server_id": "x" * 2_000_000}
    send_compressed(site, "results", encode_result("arena", unknown))
    site.report("arena", [duel("next", 2, "cy", "di")])
    site.run("run", "--until-idle")
    (reject,) = site.rejects()
    assert "only the start" in reject["reason"] and "unknown region" in reject["reason"]
    assert len(site.table("arena:all:global")) == 2

    site.rules(RULES + 'regions = ["eu"]')
    site.run("rules", "apply", "--from=start")
    done = site.json("redrive", "rejects", "--reason=r")
    assert (done["sent"], done["rejected"], len(site.table("arena:all:eu"))) == (1, 0, 2)

    place = TopicPartition(f"{site.given['prefix']}.results", 0, 1)
    (deleted,) = kafka_admin.delete_records([place]).values()
    deleted.result()
    done = site.json("redrive", "rejects", "--reason=r")
    assert (done["sent"], done["too_large"]) == (0, 1)


def test_an_entry_that_its_ledger_cannot_take_is_refused_aloud(by_hand):
    site = by_hand(RULES, "ledger.arena", "rejects", **{"max.message.bytes": "100000"})
    site.report("arena", [duel(str(at), 1, f"a{at}", f"b{at}") for at in range(3000)])
    rows = "".join(f"m,2026-03-01,{one},1\n" for one in ids(200))
    file = site.write("big.csv", "match_id,ended_at,player_id,score\n" + rows)
    error = site.error("import", "arena", file)
    assert f"too large for the topic {site.given['prefix']}.ledger.arena" in error
    assert len(site.table("arena:all:global")) == 6000


def test_a_limit_that_is_lowered_costs_one_restart(by_hand, kafka_admin):
    site = by_hand(RULES, "results")
    record = None, bytes(500_000)
    site.log.append(RESULTS, [record])
    set_limit(kafka_admin, site, "results", 100_000)
    with pytest.raises(Unavailable, match=r"\.results no longer takes records as large"):
        site.log.append(RESULTS, [record])
    with pytest.raises(Invalid, match="too large for the topic"):
        site.log.append(RESULTS, [record])


def test_the_api_refuses_a_result_that_its_topic_cannot_take(by_hand):
    site = by_hand(RULES, "results", **{"max.message.bytes": "50000"})
    results = [{"player_id": one, "score": 1} for one in ids(100)]
    reply = serve(site).post(
        "/v1/matches/m/result", json={"results": results}, headers=bearer("server")
    )
    assert (reply.status_code, reply.json()["error"]["code"]) == (413, "too_large")


def test_a_record_past_the_limit_is_refused_with_its_topic(site):
    site.rules(RULES)
    huge = duel("huge", 1, "ann", "bob") | {"server_id": "x" * 8_000_000}
    with pytest.raises(Invalid, match=rf"too large for the topic {site.given['prefix']}\.results"):
        site.report("arena", [duel("1", 1, "ann", "bob"), huge])
    partitions = range(site.log.describe(RESULTS).partitions)
    assert sum(site.log.bounds(RESULTS, at)[1] for at in partitions) == 0


@pytest.mark.long
@pytest.mark.parametrize("seed", range(4))
def test_records_at_the_limits_go_through_all_three_flows(new_site, seed):
    rng = random.Random(seed)
    teams, size = [(2, 500), (1000, 1), (10, 100), (250, 4)][seed]
    site = new_site("kafka", "redis")
    site.rules('[games.arena]\nseasons.every = "month"\n' + LOBBY.format(teams, size))
    names = iter(ids(11_000, seed=seed))
    players, server_id = [next(names) for _ in range(1000)], next(names)
    tickets = [
        {"ticket_id": next(names), "party_id": next(names), "members": [{"player_id": one}]}
        for one in players
    ]
    tickets[0]["members"][0]["blocked"] = [next(names) for _ in range(1000)]
    friends = [*players[1:], *(next(names) for _ in range(4001))]
    profile = {"name": ids(1, length=2000)[0], "avatar": ids(1, length=2000)[0], "friends": friends}
    site.client.set_profiles("arena", {players[0]: profile})
    queue(site, tickets, server_id)

    (made,) = decisions(site, "matched")
    clans, team_names = ids(1000, seed=seed + 10), ids(teams, seed=seed + 20)
    sides = [
        player(
            one["members"][0]["player_id"],
            rng.randrange(99),
            team=team_names[one["team"]],
            clan=clan,
        )
        for one, clan in zip(made["tickets"], clans, strict=True)
    ]
    now = decode_decision(site.read(MATCHES)[-1]).at
    with_claims = {"token": made["token"], "server_id": server_id}
    online = [one | {"device": next(names)[:50], "address": "2001:db8::1"} for one in sides]
    site.report("arena", [match(made["match_id"], now + 1000, *online) | with_claims])
    site.run("run", "--until-idle")

    named = [one | {"team": None} for one in sides]
    old = match(next(names), ms("2020-03-01"), *named)
    site.log.append(COMMANDS, [(b"arena", encode_command("arena", "correction", old, id="c"))])
    site.run("close", "arena")
    assert site.rejects() == [] and decisions(site, "ended") == []
    month = f"arena:{datetime.fromtimestamp(now / 1000 + 1, UTC):%Y-%m}:global"
    for board in (month, "arena:2020-03:global"):
        assert sorted(one[1] for one in site.table(board)) == sorted(players)
    assert len(site.client.friends(month, players[0]).entries) == 1000
    ranked = {rank["player_id"] for one in site.client.events(99) for rank in one["ranks"]}
    assert ranked == set(players)
    assert site.json("verify", "arena")["ok"]


def test_replacing_embedded_profiles_does_not_read_them_all(embedded, monkeypatch):
    """It counts SQLite's steps, in a log that has no index yet, as the first release left it."""
    steps, connect = [0], sqlite3.connect

    def counting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: steps.append(steps.pop() + 1), 100)
        return connection

    monkeypatch.setattr(sqlite3, "connect", counting)
    embedded.log.ensure(PROFILES)

    def cost(count):
        records = [(f"arena:{at}".encode(), b"x") for at in range(count)]
        embedded.log.append(PROFILES, records)
        with closing(connect(embedded.given["data"] / "log.sqlite")) as db:
            for (name,) in db.execute(
                "SELECT name FROM sqlite_master WHERE sql LIKE '%INDEX%'"
            ).fetchall():
                db.execute(f"DROP INDEX {name}")
        before = steps[0]
        embedded.log.append(PROFILES, records)
        assert len(embedded.read(PROFILES)) == count
        return steps[0] - before

    small = cost(200)
    assert cost(2000) < 15 * small


@pytest.mark.long
def test_one_of_many_results_that_is_too_large_is_refused_alone(by_hand):
    api = serve(by_hand(RULES, "results", **{"max.message.bytes": "10000"}))
    lobbies = {"small": ["a", "b"], "large": ids(100)}
    matches = [result(*((who, 1) for who in its), match_id=name) for name, its in lobbies.items()]
    small, large = ok(api.post("/v1/results", json={"matches": matches}))["receipts"]
    assert small["state"] == "recorded"
    assert (large["state"], large["error"]["code"]) == ("refused", "too_large")
