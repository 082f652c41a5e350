"""A copy of a ledger, with repeats and other offsets, gives the same ladder."""

import random

import pytest

from ladderlog.core.audit.cases import cases
from ladderlog.core.audit.view import View
from ladderlog.core.ladder.ladder import Ladder
from ladderlog.core.ladder.references import pinned
from ladderlog.core.rules_history import RulesHistory
from ladderlog.schemas.records import encode_entry
from support.build import MemorySegmentStore, feed, tables
from support.deployment import first_few
from support.mirror import mirrored
from support.reference import reference_ladder
from support.worlds import random_ledger, random_rules


@pytest.mark.parametrize("seed", first_few(2, range(60)))
def test_any_copy_of_any_ledger_gives_the_same_ladder(seed):
    rng = random.Random(seed)
    ladder, entries, sent = Ladder(MemorySegmentStore()), [], {}
    for entry in random_ledger(rng, random_rules(rng), size=70):
        if entry.kind in ("revert", "review") and entry.id not in sent:
            feed(ladder, entries[ladder.offset :])
            body = pinned(ladder, entry.kind, entry.body)
            is_of_no_case = entry.kind == "review" and body["result"] is None
            sent[entry.id] = body | {"result": b"unknown"} if is_of_no_case else body
            sent[entry.id] |= {"case": "0"} if is_of_no_case else {}
        entries.append(entry._replace(body=sent.get(entry.id, entry.body)))
    feed(ladder, entries[ladder.offset :])
    assert tables(ladder) == reference_ladder(entries)[0]  # which goes by the offsets

    copy = Ladder(MemorySegmentStore())
    copy.apply(mirrored(rng, list(map(encode_entry, entries))))
    assert View(copy).digest() == View(ladder).digest()
    told = [[(one.kind, one.state, one.match_id) for one in cases(its)] for its in (copy, ladder)]
    assert told[0] == told[1]
    # `validate` reads only the rules and reverts, and must find the same rules.
    assert RulesHistory(copy.rules_history.entries).timeline.versions == ladder.timeline.versions
