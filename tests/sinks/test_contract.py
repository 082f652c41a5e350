"""What both stores promise."""

import pytest

from ladderlog.core.address import BoardId
from ladderlog.core.timeline import Timeline
from ladderlog.sinks.store import Catalog, Layout, Slice, Write
from support.build import rules
from support.deployment import eventually

BOARD = BoardId("all", "global", "table")
LAYOUT = Layout("arena", "one", 1)


def write(base, version, **keys):
    return Write(0, base, version, [(BOARD, [name.encode() for name in keys], [*keys.values()])])


def whole(store, layout=LAYOUT):
    return store.slices(layout, BOARD, b"", 0, 100)[0]


def catalog(layout):
    return Catalog(layout, Timeline.of(rules()).outlines, None, "ledger", "code")


def test_a_write_sets_moves_and_removes_players(store):
    assert store.write(LAYOUT, [write("", "1", a=b"3", b=b"2", c=b"1")])
    assert store.write(LAYOUT, [write("1", "2", a=b"0", b=b"", nobody=b"")])
    assert whole(store) == Slice("2", 2, 0, [b"0a", b"1c"])
    assert store.keys(LAYOUT, BOARD, [b"a", b"b"]) == [b"0", None]


@pytest.mark.parametrize("base", ["", "1", "3"], ids=["resend", "stale writer", "lost write"])
def test_a_write_on_any_other_base_changes_nothing(store, base):
    store.write(LAYOUT, [write("", "1", a=b"1"), write("1", "2", a=b"2")])
    assert not store.write(LAYOUT, [write(base, "9", a=b"9")])
    assert whole(store) == Slice("2", 1, 0, [b"2a"])


def test_a_write_may_be_longer_than_lua_can_unpack(store):
    assert store.write(LAYOUT, [write("", "1", **{f"p{at}": b"k" for at in range(9000)})])
    assert whole(store).size == 9000


def test_a_slice_lies_around_its_point(store):
    store.write(LAYOUT, [write("", "1", a=b"\x00", b=b"\x7f", c=b"\x80", d=b"\xfe")])
    assert store.slices(LAYOUT, BOARD, b"\x80", 1, 1) == [Slice("1", 4, 2, [b"\x7fb", b"\x80c"])]
    assert store.slices(LAYOUT, BOARD, b"\x80", 0, 0) == [Slice("1", 4, 2, [])]
    assert whole(store, LAYOUT._replace(generation="no")) == Slice(None, 0, 0, [])


def test_only_the_last_claim_goes_live_and_the_rest_are_swept(store):
    layouts = old, loser, winner = [LAYOUT._replace(generation=name) for name in "abc"]
    for layout in layouts:
        store.claim(layout)
        store.write(layout, [Write(0, "", "1")])
        store.fill(layout, [(0, (BOARD, [b"p"], [b"k"]))])
        if layout == old:
            assert store.switch(catalog(old))
    assert not store.switch(catalog(loser))
    store.sweep("arena")
    assert [whole(store, layout).size for layout in layouts] == [1, 0, 1]
    assert store.catalog("arena") == catalog(old)
    assert store.switch(catalog(winner))
    store.sweep("arena")
    assert [store.versions(layout) for layout in layouts] == [[None], [None], ["1."]]
    assert (store.catalog("arena"), store.catalog("other")) == (catalog(winner), None)


def test_all_that_it_holds_can_be_listed(store):
    store.write(LAYOUT, [write("", "1", a=b"3", b=b"2")])
    assert store.boards(LAYOUT) == {BOARD}
    assert store.dump(LAYOUT, 0, BOARD) == ({b"3a", b"2b"}, {b"a": b"3", b"b": b"2"})


def test_a_lease_has_one_holder_until_it_ends(store):
    assert store.lease("flow", "a", 60) and store.lease("flow", "a", 60)
    assert not store.lease("flow", "b", 60) and not store.lease("flow", "b", 0)
    assert store.lease("flow", "a", 0) and store.lease("flow", "b", 0.05)
    eventually(lambda: store.lease("flow", "a", 60))
