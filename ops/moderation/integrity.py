"""Reviews cases, bans players, and proposes limits."""

import logging
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ...core.audit import calibration
from ...core.audit.cases import Case, cases
from ...core.audit.impact import Impact
from ...core.entries import Ban, Review
from ...core.errors import Invalid, NotFound
from ...core.ids import clean_id
from ...core.ladder.ladder import Ladder
from ...core.match import checked_id
from ...runtime.deployment import Deployment
from ...runtime.ledgers import Ledgers
from ..writing.plans import Plan, carry_out
from ..writing.prepare import require_game
from ..writing.send import single

logger = logging.getLogger("ladderlog")


class CaseSelection(NamedTuple):
    """The cases named, or all that await a decision: one player's, or everyone's."""

    names: Sequence[str] = ()
    player_id: str | None = None
    everyone: bool = False


class Reviewed(NamedTuple):
    cases: list[str]
    offset: int | None
    impact: Impact | None


class PlayerAction(NamedTuple):
    player_id: str
    state: str
    offset: int | None
    impact: Impact | None


def list_cases(ledgers: Ledgers, game: str, player_id: str | None, with_closed: bool) -> list[Case]:
    found = cases(ledgers.current(game), player_id and clean_id(player_id))
    return [one for one in found if with_closed or one.state == "open"]


def show_case(ledgers: Ledgers, game: str, case: str) -> Case:
    return _cases_named(game, cases(ledgers.current(game)), [case])[0]


def review(
    deployment: Deployment,
    game: str,
    decision: Literal["approve", "reject", "appeal"],
    which: CaseSelection,
    reason: str,
    dry_run: bool = False,
    wait: bool = True,
) -> Reviewed:
    if [bool(which.names), which.player_id is not None, which.everyone].count(True) != 1:
        raise Invalid("name the cases, or give either --player or --all")

    def plan(ladder: Ladder) -> Plan[Reviewed]:
        chosen = _selected_cases(game, ladder, which, decision)
        commands = []
        for one in chosen:
            flagged = one.players[0] if one.kind == "flag" else None
            body = Review(case=one.case, decision=decision, player_id=flagged, result=None)
            commands.append(single(game, "review", body, reason))
        answer = Reviewed([one.case for one in chosen], None, None)
        return Plan(commands, answer, is_batch=len(commands) > 1)

    require_game(deployment, game)
    return carry_out(deployment, game, Reviewed, plan, dry_run, wait)


def ban(
    deployment: Deployment,
    game: str,
    wanted: Ban,
    reason: str,
    dry_run: bool = False,
    wait: bool = True,
) -> PlayerAction:
    """Bans or unbans. A ban can be made again to void the matches too, but not to restore them."""
    player_id = checked_id("player_id", wanted["player_id"])
    state = "banned" if wanted["banned"] else "unbanned"
    answer = PlayerAction(player_id, f"would be {state}" if dry_run else state, None, None)

    def plan(ladder: Ladder) -> Plan[PlayerAction]:
        command = single(game, "ban", wanted | {"player_id": player_id}, reason)
        earlier = ladder.moderation.bans.get(player_id)
        if not wanted["banned"] and not earlier:
            raise NotFound(f"{player_id!r} is not banned from {game}")
        voids_more = wanted["void_matches"] and earlier and not earlier.entry.body["void_matches"]
        if wanted["banned"] and earlier and not voids_more:
            raise Invalid(f"{player_id!r} is banned already, since offset {earlier.offset}")
        if not ladder.players.find(player_id):
            logger.warning("%r has not played %s so far", player_id, game)
        return Plan([command], answer)

    require_game(deployment, game)
    return carry_out(deployment, game, PlayerAction, plan, dry_run, wait)


def calibrate(ledgers: Ledgers, game: str, margin: float) -> list[calibration.Proposal]:
    if not 1 <= margin <= 1000:
        raise Invalid("the margin should be between 1 and 1,000")
    if proposals := calibration.calibrate(ledgers.current(game), margin):
        return proposals
    raise NotFound(f"no mode of {game} has {calibration.LEAST_VALUES} scores or durations to go by")


def _selected_cases(game: str, ladder: Ladder, which: CaseSelection, decision: str) -> list[Case]:
    """Returns the cases meant. Raises unless there are some, and each awaits this decision."""
    due = "rejected" if decision == "appeal" else "open"
    known = cases(ladder, which.player_id and clean_id(which.player_id))
    if which.names:
        chosen = _cases_named(game, known, which.names)
    else:
        chosen = [one for one in known if one.state == due]
    if not chosen:
        raise NotFound(f"there is no {due} case to {decision}")
    for one in chosen:
        if one.state != due:
            last = one.reviews[-1] if one.reviews else None
            how = f", by {last['actor']} at {last['at']}" if last else ""
            problem = f"case {one.case} is {one.state} already{how}"
            raise Invalid(f"{problem}; `{decision}` takes {due} ones")
    return chosen


def _cases_named(game: str, known: list[Case], names: Sequence[str]) -> list[Case]:
    by_name = {one.case: one for one in known}
    if unknown := [name for name in names if name not in by_name]:
        advice = f"`ladderlog review list {game}` lists them"
        raise NotFound(f"{game} has no case {unknown[0]!r}; {advice}")
    return [by_name[name] for name in dict.fromkeys(names)]
