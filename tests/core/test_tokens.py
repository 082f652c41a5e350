import hmac
import json
from base64 import urlsafe_b64decode, urlsafe_b64encode

import pytest

from ladderlog import Invalid
from ladderlog.core.tokens import Claims, Keyring, with_claims
from support.build import match, player, rules

START = 1_800_000_000_000
CLAIMS = Claims("arena", "m", "s1", "duo", "eu", START, [["a", "b"], ["c", "d"]])


def result(ids="abcd", teams=(None,) * 4, **changes):
    players = [player(who, 1, team=team) for who, team in zip(ids, teams, strict=False)]
    return match("m", START + 600_000, *players) | changes


def test_a_result_gets_what_it_leaves_out_from_its_token():
    whole = with_claims(CLAIMS, "arena", "s1", result(), rules())
    assert (whole["mode"], whole["region"], whole["started_at"]) == ("duo", "eu", START)
    assert [one["team"] for one in whole["participants"]] == ["1", "1", "2", "2"]
    assert with_claims(CLAIMS, "arena", "s1", result(teams="rrbb", mode="duo"), rules()) == whole


@pytest.mark.parametrize(
    ("game", "server", "changed", "reason"),
    [
        ("chess", "s1", result(), "reused from match 'm' of arena"),
        ("arena", "s1", result(match_id="n"), "reused"),
        ("arena", "s2", result(), "given to server 's1', not 's2'"),
        ("arena", None, result(), "given to server 's1'"),
        ("arena", "s1", result(mode="duel"), "its mode is 'duo'"),
        ("arena", "s1", result(region="na"), "its region is 'eu'"),
        ("arena", "s1", result("abc"), "roster was changed; it differs in 'd'"),
        ("arena", "s1", result("abce"), "roster was changed"),
        ("arena", "s1", result(teams="rbrb"), "its teams are not"),
        ("arena", "s1", result(teams="rrrr"), "its teams are not"),
        ("arena", "s1", result(ended_at=START - 61_000), "dated before"),
        ("arena", "s1", result(started_at=0), "dated before"),
        ("arena", "s1", result(ended_at=START + 25 * 3_600_000), "expired 24 hours after"),
    ],
)
def test_a_result_must_be_what_its_token_says(game, server, changed, reason):
    with pytest.raises(Invalid, match=reason):
        with_claims(CLAIMS, game, server, changed, rules())


def test_the_first_secret_signs_and_any_verifies():
    old, both, new = Keyring("old"), Keyring("new, old"), Keyring("new")
    assert both.open(old.sign(CLAIMS)) == new.open(both.sign(CLAIMS)) == CLAIMS
    with pytest.raises(Invalid, match="retired"):
        new.open(old.sign(CLAIMS))


def test_no_changed_token_opens():
    token = Keyring("k").sign(CLAIMS)
    changed = [
        token[:at] + ("A" if token[at] != "A" else "é") + token[at + 1 :]
        for at in range(len(token))
    ]
    for forged in [*changed, "", ".", token + ".", token[:-1], "\ud800"]:
        with pytest.raises(Invalid, match="forged"):
            Keyring("k").open(forged)


def test_the_longest_id_is_quoted_whole():
    with pytest.raises(Invalid, match=f"differs in '{'a' * 200}'$"):
        with_claims(CLAIMS, "arena", "s1", result([*"abcd", "a" * 200], [None] * 5), rules())


@pytest.mark.parametrize(
    "claims",
    [[*CLAIMS[:5], start, CLAIMS.teams] for start in (None, 10**18, 0.5)]
    + [[*CLAIMS[:6], ["a", "b"]], CLAIMS[:6], {}],
)
def test_claims_of_another_shape_are_refused_though_signed(claims):
    signed = b"ll1." + urlsafe_b64encode(json.dumps(claims).encode()).rstrip(b"=")
    signature = urlsafe_b64encode(hmac.digest(b"k", signed, "sha256")).rstrip(b"=")
    with pytest.raises(Invalid, match="its claims are not those of a match"):
        Keyring("k").open((signed + b"." + signature).decode())


@pytest.mark.parametrize("secret", ["s", "é" * 32, "s" * 65])
def test_a_signature_is_the_standard_hmac(secret):
    signed, _, signature = Keyring(secret).sign(CLAIMS).rpartition(".")
    expected = hmac.digest(secret.encode(), signed.encode(), "sha256")
    assert urlsafe_b64decode(signature + "=") == expected
