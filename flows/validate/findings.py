"""Completes entries with their verdicts and findings, so that each fits its ledger."""

from bisect import bisect_right

from ...core.entries import Finding, Reading, Verdict
from ...core.integrity.verdict import judged
from ...log.log import ledger
from ...runtime.rulebook import Rulebook
from ...schemas.records import encode_verdict
from .unscored import Unscored

VERDICT_BYTES = 100  # that an entry leaves free, for its verdict and the count of what is left out
ACCEPTED = encode_verdict("accepted", [])


def with_verdicts(
    rulebook: Rulebook, game: str, entries: Unscored
) -> tuple[list[bytes], list[Verdict]]:
    """Returns the bytes and the verdict of each entry."""
    values = [before + ACCEPTED + after for before, after in entries.encoded]
    verdicts: list[Verdict] = ["accepted"] * len(values)
    for row, evidence in entries.evidence.items():
        rules = rulebook.history(game).mode_settings(evidence.mode).integrity
        (before, after), (verdict, findings) = entries.encoded[row], judged(evidence, rules)
        middle, taken = encode_verdict(verdict, findings), len(before) + len(after)
        room = rulebook.log.sizes.room(ledger(game), taken + len(middle)) - taken
        if len(middle) > room:
            middle = _cut_to_fit(verdict, findings, room)
        values[row], verdicts[row] = before + middle + after, verdict
    return values, verdicts


def _cut_to_fit(verdict: Verdict, findings: list[Finding], room: int) -> bytes:
    """Leaves out and counts the findings that do not fit, the least grave first."""
    gravest = sorted(findings, key=_gravity, reverse=True)

    def with_first(count: int) -> bytes:
        left_out = Reading(name="findings_left_out", value=float(len(gravest) - count))
        note = Finding(player_id=None, limits=[left_out], vote=0.0, signals=[], is_flagged=False)
        return encode_verdict(verdict, [*gravest[:count], note])

    counts = range(1, len(gravest))
    return with_first(bisect_right(counts, room, key=lambda count: len(with_first(count))))


def _gravity(finding: Finding) -> tuple[bool, bool, float]:
    """A flag comes before a limit: a held result is reviewed whole, and a flag player by player."""
    return finding["player_id"] is None, finding["is_flagged"], finding["vote"]
