from ladderlog.core.matchmaking.memory import Recent


def test_it_forgets_what_is_old_or_too_much_and_a_new_put_renews_an_entry():
    recent = Recent(ttl_ms=1000, most=3)
    recent.put_all(["a", "b", "c"], "old", 0)
    recent.put_all(["a", "d"], "new", 500)
    recent.forget(500)
    assert list(map(recent.get, "abcd")) == ["new", None, "old", "new"]
    recent.forget(1001)
    assert list(map(recent.get, "abcd")) == ["new", None, None, "new"]
