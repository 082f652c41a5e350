"""The promises, in the seeded simulation. And that it notices when a safeguard is gone."""

import numpy as np
import pytest

from ladderlog.core.ladder.index import MatchIndex
from ladderlog.core.ladder.ladder import Ladder
from ladderlog.core.matchmaking.fleet import Fleet
from ladderlog.core.matchmaking.match_states import KnownMatch
from ladderlog.core.rules import ModeSettings
from ladderlog.core.rules_history import RulesHistory
from ladderlog.flows.matchmake.zone_state import ZoneState
from ladderlog.flows.validate import appender
from ladderlog.ops.writing import plans
from ladderlog.sinks import sqlite
from ladderlog.sinks.sqlite import SqliteStore
from support.deployment import first_few
from support.simulation import simulate

QUICK, LONG, ALL = 2, 20, 1000


@pytest.mark.parametrize(
    "seed",
    [
        *first_few(QUICK, range(LONG)),
        *(pytest.param(seed, marks=pytest.mark.chaos) for seed in range(LONG, ALL)),
    ],
)
def test_the_promises_hold(seed, tmp_path, monkeypatch):
    simulate(seed, tmp_path / "run", monkeypatch)


def remove_the_offset_fence(patch):
    fenced = SqliteStore.write

    def write(store, layout, writes):
        for one in writes:
            with store._database.transaction("read") as db:
                base = sqlite._version(db, layout, one.shard) or ""
            fenced(store, layout, [one._replace(base=base)])
        return True

    patch.setattr(SqliteStore, "write", write)


def remove_duplicate_detection(patch):
    patch.setattr(MatchIndex, "find", lambda _, ids: (np.zeros(len(ids), bool), np.zeros(0, int)))


def remove_the_refusal_of_stale_changes(patch):
    patch.setattr(Ladder, "_is_stale", lambda *_: False)


def remove_the_ids_in_reverts_and_reviews(patch):
    for module in (plans, appender):
        patch.setattr(module, "pinned", lambda ladder, kind, body: body)


def remove_the_settings_from_the_log(patch):
    patch.setattr(RulesHistory, "mode_settings", lambda *_: ModeSettings())


def remove_the_voids_after_a_crash(patch):
    patch.setattr(ZoneState, "unvoided", property(lambda _: [], lambda *_: None), raising=False)


def remove_the_wait_for_a_live_match(patch):
    patch.setattr(KnownMatch, "occupies", lambda *_: False)


def remove_the_release_of_seats(patch):
    patch.setattr(Fleet, "release", lambda *_: None)


FIRST_SEEDS = {remove_the_voids_after_a_crash: 24}  # where the earlier ones would take minutes


@pytest.mark.parametrize(
    "remove",
    first_few(
        1,
        [
            remove_duplicate_detection,
            remove_the_offset_fence,
            remove_the_refusal_of_stale_changes,
            remove_the_ids_in_reverts_and_reviews,
            remove_the_settings_from_the_log,
            remove_the_voids_after_a_crash,
            remove_the_wait_for_a_live_match,
            remove_the_release_of_seats,
        ],
    ),
)
def test_it_catches_a_missing_safeguard(remove, tmp_path, monkeypatch):
    remove(monkeypatch)
    with pytest.raises(AssertionError):
        for seed in range(FIRST_SEEDS.get(remove, 0), 200):
            print("seed", seed)
            simulate(seed, tmp_path / str(seed), monkeypatch)
