"""Runs results past a detector, as `validate` does, and scores its verdicts."""

from collections import Counter, defaultdict
from typing import NamedTuple

from ladderlog.core.entries import Entry
from ladderlog.core.integrity import columns
from ladderlog.core.integrity.detector import AnomalyDetector
from ladderlog.core.integrity.rules import Integrity
from ladderlog.core.integrity.verdict import Evidence, broken_limits, judged, suspects
from ladderlog.core.rules import ModeSettings

WITHIN_MATCHES = 30


class Score(NamedTuple):
    honest_results: int
    held: int
    honest_players: int
    flagged: int
    cheats: Counter  # by kind
    caught: Counter


def verdicts(played, rules=None, detector=None):
    rules, detector = rules or Integrity(), detector or AnomalyDetector(None)
    mode = ModeSettings(integrity=rules)
    for start in range(0, len(played), 4000):
        entries = [
            Entry(
                "result",
                match,
                bytes(12),
                2**50,
                fingerprints=[
                    {"player_id": k, "device": v, "address": 0} for k, v in devices.items()
                ],
            )
            for match, devices, _ in played[start : start + 4000]
        ]
        rows = columns.frame(columns.of_entries(dict(enumerate(entries))))
        evidence = defaultdict(lambda: Evidence("default"))
        for one in suspects(detector.observe(rows, lambda _: rules), lambda _: rules):
            evidence[one["offset"]].readings[one["player_id"]] = one
        for at, entry in enumerate(entries):
            evidence[at].limits = broken_limits(entry.body, entry.recorded_at, mode)
            verdict, findings = judged(evidence[at], rules)
            yield entry._replace(verdict=verdict, findings=findings)


def flagged_in(entry):
    return {one["player_id"] for one in entry.findings if one["is_flagged"]}


def score(kinds, played, entries):
    honest, held, players, flagged, cheated, caught = 0, 0, set(), set(), Counter(), set()
    for (_, devices, cheats), entry in zip(played, entries, strict=True):
        honest, held = honest + (not cheats), held + (not cheats and entry.verdict == "held")
        players |= devices.keys() - kinds.keys()
        flagged |= flagged_in(entry) - kinds.keys()
        cheated.update(cheats)
        caught |= {one for one in flagged_in(entry) & set(cheats) if cheated[one] <= WITHIN_MATCHES}
    by_kind = (Counter(map(kinds.get, some)) for some in (cheated, caught))
    return Score(honest, held, len(players), len(flagged), *by_kind)
