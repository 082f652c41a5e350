"""What a ledger says about trust: findings, reviews, bans, erasures and merges."""

import json
from collections import defaultdict
from typing import NamedTuple

from ..address import BANNED, SMURF
from ..entries import Entry, Finding, Review
from ..rules_history import RulesHistory
from .intake import Effect

MODERATION_KINDS = ("review", "ban", "erasure", "merge")
STATES = {"approve": "approved", "reject": "rejected", "appeal": "open"}


class Suspicion(NamedTuple):
    """One finding about a player."""

    position: int
    case: str  # the id of the case that it opens, if it opens one
    match_id: str
    is_smurf: bool


class ModerationState:
    """Holds a game's cases, reviews, bans and erasures.

    A result's case is named by its offset. A flag's case adds the number of its finding: `17.0`.
    """

    def __init__(self) -> None:
        # By offset, as JSON: so many small dicts would slow every command that loads a checkpoint.
        self._findings: dict[int, str] = {}
        self.held: dict[int, str] = {}  # the match of each held result, by offset
        self.conflicts: dict[int, str] = {}  # the same, of results that differ from an earlier one
        self.result_ids: dict[int, bytes] = {}  # of the results that may open a case, by offset
        self._offsets: dict[bytes, int] = {}  # the reverse
        self.suspicions: defaultdict[str, list[Suspicion]] = defaultdict(list)  # by player
        self.erased: set[str] = set()
        self.erasures: list[str] = []  # the same players, in the order of their erasures
        self.restrictions: dict[str, bytes] = {}  # what the matchmaker should know of a player
        self.flagged: set[str] = set()  # those with a flag that is open, or was upheld
        self.reviews: defaultdict[str, list[Effect]] = defaultdict(list)  # that count, by case
        self.bans: dict[str, Effect] = {}  # that stand, by player
        self.aliases: dict[str, str] = {}  # the present id of each account that has been merged
        self._rulings: list[Effect] = []
        self._rules_history = RulesHistory()

    def note(self, offset: int, entry: Entry) -> None:
        """Keeps the findings of a flagged or held result, which may yet prove a duplicate."""
        self._findings[offset] = json.dumps(entry.findings)
        if entry.verdict == "held":
            self.held[offset] = entry.body["match_id"]

    def contest(self, offset: int, result_id: bytes, match_id: str, is_conflict: bool) -> None:
        """Records that a result took effect which is, or may become, a case."""
        self.result_ids[offset], self._offsets[result_id] = result_id, offset
        if is_conflict:
            self.conflicts[offset] = match_id

    def admit(self, position: int, offset: int, result_id: bytes, match_id: str) -> None:
        """Records that a flagged or held result took effect."""
        self.contest(offset, result_id, match_id, is_conflict=False)
        for number, finding in enumerate(self.findings(offset)):
            if finding["is_flagged"] and (player_id := finding["player_id"]):
                suspicion = Suspicion(position, f"{offset}.{number}", match_id, _is_smurf(finding))
                self.suspicions[player_id].append(suspicion)
                self._update_standing(player_id)

    def case_of(self, review: Review) -> str:
        """Returns this ledger's name for a review's case. An unknown result gets offset 0."""
        if review["result"] is None:
            return review["case"]
        _, dot, finding = review["case"].partition(".")
        return f"{self._offsets.get(review['result'], 0)}{dot}{finding}"

    def rule(self, effect: Effect) -> None:
        self._rulings.append(effect)
        self._apply(effect)

    def erase(self, player_id: str) -> None:
        if player_id not in self.erased:
            self.erased.add(player_id)
            self.erasures.append(player_id)

    def amend(self, rules_history: RulesHistory) -> None:
        """Applies anew the reviews, bans and merges that are not reverted. Erasures always stay."""
        self._rules_history = rules_history
        self.reviews.clear()
        self.bans.clear()
        self.aliases = {}
        for effect in self._rulings:
            if not rules_history.is_reverted(effect.position):
                self._apply(effect)
        for player_id in {*self.restrictions, *self.suspicions}:
            self._update_standing(player_id)

    def present_id(self, player_id: str) -> str:
        return self.aliases.get(player_id, player_id)

    def accounts_of(self, player_id: str) -> list[str]:
        """Returns all the ids that have been merged with this one, the present one first."""
        present = self.present_id(player_id)
        return [present, *(one for one, its in self.aliases.items() if its == present)]

    def findings(self, offset: int) -> list[Finding]:
        return json.loads(self._findings.get(offset, "[]"))

    def finding(self, suspicion: Suspicion) -> Finding:
        offset, number = map(int, suspicion.case.split("."))
        return self.findings(offset)[number]

    def state(self, case: str) -> str:
        reviews = self.reviews.get(case)
        return STATES[reviews[-1].entry.body["decision"]] if reviews else "open"

    def approved_results(self) -> dict[int, int]:
        """Returns the position of each result's approval, by the result's offset."""
        cases = (one for one in self.reviews if "." not in one and self.state(one) == "approved")
        return {int(case): self.reviews[case][-1].position for case in cases}

    def barred(self) -> set[str]:
        """Returns the banned players whose matches do not count."""
        return {player_id for player_id, ban in self.bans.items() if ban.entry.body["void_matches"]}

    def flags(self, player_id: str) -> list[list[Suspicion]]:
        """Returns a player's cases.

        A finding joins the latest case, unless that had been approved by then.
        """
        cases: list[list[Suspicion]] = []
        for one in self.suspicions.get(player_id, ()):
            if self._rules_history.is_reverted(one.position):
                continue
            if not cases or self._was_approved(cases[-1][0].case, before=one.position):
                cases.append([])
            cases[-1].append(one)
        return cases

    def _was_approved(self, case: str, before: int) -> bool:
        reviews = [one for one in self.reviews.get(case, ()) if one.position < before]
        return bool(reviews) and reviews[-1].entry.body["decision"] == "approve"

    def _apply(self, effect: Effect) -> None:
        kind, body = effect.entry.kind, effect.entry.body
        player_id = body["player_id"]
        if kind == "review":
            self.reviews[case := self.case_of(body)].append(effect)
            for finding in self.findings(int(case.partition(".")[0])):
                self._update_standing(finding["player_id"] or "")
        elif kind == "erasure":
            self.erase(player_id)
        elif kind == "merge":
            old, new = self.present_id(player_id), self.present_id(body["into"])
            moved = {one: new if its == old else its for one, its in self.aliases.items()}
            self.aliases = moved | ({old: new} if old != new else {})
        elif body["banned"]:
            self.bans[player_id] = effect
        else:
            self.bans.pop(player_id, None)
        for one in self.accounts_of(player_id or ""):
            self._update_standing(one)

    def _update_standing(self, player_id: str) -> None:
        standing = [one for one in self.flags(player_id) if self.state(one[0].case) != "approved"]
        is_smurf = any(one.is_smurf for case in standing for one in case)
        if standing:
            self.flagged.add(player_id)
        else:
            self.flagged.discard(player_id)
        is_banned = not self.bans.keys().isdisjoint(self.accounts_of(player_id))
        if is_banned or (is_smurf and player_id not in self.erased):
            self.restrictions[player_id] = BANNED if is_banned else SMURF
        else:
            self.restrictions.pop(player_id, None)


def _is_smurf(finding: Finding) -> bool:
    return any(one["name"] == "new_account" and one["value"] >= 0.5 for one in finding["signals"])
