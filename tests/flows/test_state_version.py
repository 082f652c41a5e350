"""Caches are kept for as long as the state version stays, and it changes when the state does."""

import json
import shutil
import subprocess
import sys
from typing import get_args, get_type_hints

import pytest

from ladderlog.core.board_rules import Board
from ladderlog.core.entries import VERDICTS, Kind
from ladderlog.core.formula.query import KINDS
from ladderlog.core.formula.tree import Aggregate, aggregates_in
from ladderlog.core.rating_rules import Rating
from ladderlog.core.rules import parse_recorded
from ladderlog.schemas.records import decode_entry
from ladderlog.sinks import stamp
from support.deployment import ROOT
from support.season import MARCH, begin
from support.state import LEDGER, PINNED, digests, ledger_values

ADVICE = """What the caches hold has changed, so those that earlier code wrote must not be used.
If you meant that, raise STATE_VERSION in sinks/stamp.py, and then run in tests/:
    python -m support.state"""


def test_the_state_is_what_its_version_was_pinned_to():
    now = {"version": stamp.STATE_VERSION, **digests()}
    pinned = json.loads(PINNED.read_text())
    assert now == {"version": pinned["version"], **pinned["digests"]}, ADVICE


def test_the_pinned_ledger_has_every_kind_of_entry_board_and_rating():
    def choices(model, field):
        return set(get_args(model.model_fields[field].annotation))

    entries = list(map(decode_entry, ledger_values()))
    versions = [parse_recorded(one.body["rules"]) for one in entries if one.kind == "rules"]
    boards = [board for rules in versions for board in rules.boards.values()]
    ratings = {type(mode.rating) for rules in versions for mode in rules.modes.values()}
    advice = f"append entries that have what is missing to {LEDGER}"
    assert {one.kind for one in entries} == set(get_args(Kind)) - {"redrive"}, advice
    assert {one.verdict for one in entries} == set(VERDICTS), advice
    assert ratings == set(get_args(Rating)), advice
    assert {one.by for one in boards} > set(KINDS), advice
    ties = {"score_difference", "score_for", "wins", "countback", "first"}
    assert {tie for one in boards for tie in one.ties} > ties, advice
    for key in ("where", "having", "group_by", "show", "cohorts", "everyone"):
        assert any(getattr(one, key) for one in boards), advice
    aggregates = aggregates_in(*(node for one in boards for node in one.query.nodes()))
    functions = get_args(get_type_hints(Aggregate)["function"])
    assert {one.function for one in aggregates} == set(functions), advice
    for field in ("order", "period", "of", "ranking"):
        assert {getattr(one, field) for one in boards} == choices(Board, field), advice


def caches(site):
    """Names the store's generation, and each checkpoint as it was written."""
    manifests = site.given["data"].glob("checkpoints/*/*/manifest.json")
    return site.store.catalog("arena").layout.generation, {one.read_text() for one in manifests}


def test_a_deploy_that_leaves_the_state_as_it_is_keeps_the_caches(site, tmp_path):
    begin(site).run("run", "--until-idle")
    before = caches(site)
    package = tmp_path / "deploy" / "ladderlog"
    for part in ("cli", "core", "flows", "log", "ops", "schemas", "sinks"):
        shutil.copytree(ROOT / part, package / part)
    for module in ROOT.glob("*.py"):
        shutil.copy(module, package)
    with (package / "sinks" / "store.py").open("a") as source:
        source.write("# A comment.\n")
    command = [sys.executable, "-m", "ladderlog", *site.flags, "run", "--until-idle"]
    subprocess.run(command, cwd=package.parent, check=True)
    assert caches(site) == before and before[1]


@pytest.mark.parametrize("change", ["state version", "hash"])
def test_caches_of_another_stamp_are_made_anew(embedded, monkeypatch, change):
    table, before = begin(embedded).table(MARCH), caches(embedded)
    if change == "hash":
        monkeypatch.setattr(stamp, "_polars_hash", lambda: "of another machine")
    else:
        monkeypatch.setattr(stamp, "STATE_VERSION", stamp.STATE_VERSION + 1)
    embedded.run("run", "--until-idle")
    assert all(now and now != then for now, then in zip(caches(embedded), before, strict=True))
    assert embedded.table(MARCH) == table
