"""Reviews, bans, erasures, and proposals for limits."""

import logging
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..core.audit import calibration
from ..core.audit.cases import Case, cases
from ..core.audit.impact import Impact
from ..core.entries import Ban, Review
from ..core.errors import Invalid, NotFound
from ..core.ids import clean_id
from ..core.ladder.ladder import Ladder
from ..core.match import checked_id
from ..flows.deployment import Deployment
from ..log.bookmarks import Bookmarks, erasure_mark
from ..log.log import PROFILES
from .prepare import current_ladder, ladder_to_change, ledger_end
from .preview import carry_out
from .profiles import write_profiles
from .send import as_batch, single

logger = logging.getLogger("ladderlog")


class Reviewed(NamedTuple):
    cases: list[str]
    offset: int | None
    impact: Impact | None


class Ruled(NamedTuple):
    player_id: str
    state: str
    offset: int | None
    impact: Impact | None


def list_cases(
    deployment: Deployment, game: str, player_id: str | None, with_closed: bool
) -> list[Case]:
    found = _about(cases(current_ladder(deployment, game)), player_id)
    return [one for one in found if with_closed or one.state == "open"]


def show_case(deployment: Deployment, game: str, case: str) -> Case:
    return _named(game, cases(current_ladder(deployment, game)), [case])[0]


def review(
    deployment: Deployment,
    game: str,
    decision: Literal["approve", "reject", "appeal"],
    names: Sequence[str],
    player_id: str | None,
    everyone: bool,
    reason: str,
    dry_run: bool,
    wait: bool,
) -> Reviewed:
    """The cases named, or all that await the decision: one player's, or `everyone`'s."""
    due = "rejected" if decision == "appeal" else "open"
    if [bool(names), player_id is not None, everyone].count(True) != 1:
        raise Invalid("name the cases, or give either --player or --all")
    ladder = _ladder(deployment, game, wait, dry_run)
    known = cases(ladder)
    chosen = (
        _named(game, known, names)
        if names
        else [one for one in _about(known, player_id) if one.state == due]
    )
    if not chosen:
        raise NotFound(f"there is no {due} case to {decision}")
    for one in chosen:
        if one.state != due:
            last = one.reviews[-1] if one.reviews else None
            how = f", by {last['actor']} at {last['at']}" if last else ""
            raise Invalid(
                f"case {one.case} is {one.state} already{how}; `{decision}` takes {due} ones"
            )
    reviews = [
        Review(
            case=one.case,
            decision=decision,
            player_id=one.players[0] if one.kind == "flag" else None,
        )
        for one in chosen
    ]
    commands = [single(game, "review", one, reason) for one in reviews]
    if len(commands) > 1:
        commands = as_batch([one._replace(id=None) for one in commands], ladder)
    return Reviewed(
        [one.case for one in chosen], *carry_out(deployment, game, ladder, commands, dry_run, wait)
    )


def ban(
    deployment: Deployment, game: str, wanted: Ban, reason: str, dry_run: bool, wait: bool
) -> Ruled:
    """Or unban. A ban can be made again to void the matches too, but not to bring them back."""
    player_id = wanted["player_id"] = checked_id("player", wanted["player_id"])
    command, ladder = single(game, "ban", wanted, reason), _ladder(deployment, game, wait, dry_run)
    standing = ladder.docket.bans.get(player_id)
    if not wanted["banned"] and not standing:
        raise NotFound(f"{player_id!r} is not banned from {game}")
    if (
        wanted["banned"]
        and standing
        and standing.entry.body["void_matches"] >= wanted["void_matches"]
    ):
        raise Invalid(f"{player_id!r} is banned already, since offset {standing.offset}")
    if not ladder.players.find(player_id):
        logger.warning("%r has not played %s so far", player_id, game)
    state = "banned" if wanted["banned"] else "unbanned"
    state = f"would be {state}" if dry_run else state
    return Ruled(player_id, state, *carry_out(deployment, game, ladder, [command], dry_run, wait))


def erase(
    deployment: Deployment, game: str, player_id: str, reason: str, yes: bool, wait: bool
) -> Ruled:
    """Erasing twice appends nothing."""
    player_id = checked_id("player", player_id)
    command = single(game, "erasure", {"player_id": player_id}, reason)
    ladder = _ladder(deployment, game, wait, False)
    if not (yes or ladder.players.find(player_id)):
        raise NotFound(
            f"{player_id!r} has not played {game}. To erase that id for good, give --yes"
        )
    Bookmarks(deployment.log).put(erasure_mark(game, player_id), 1)
    if deployment.log.describe(PROFILES):
        write_profiles(deployment, game, {player_id: None})
    commands = [] if player_id in ladder.docket.erased else [command]
    return Ruled(player_id, "erased", *carry_out(deployment, game, ladder, commands, False, wait))


def calibrate(deployment: Deployment, game: str, margin: float) -> list[calibration.Proposal]:
    if not 1 <= margin <= 1000:
        raise Invalid("the margin should be between 1 and 1,000")
    if proposals := calibration.calibrate(current_ladder(deployment, game), margin):
        return proposals
    raise NotFound(f"no mode of {game} has {calibration.LEAST_VALUES} scores or durations to go by")


def _ladder(deployment: Deployment, game: str, wait: bool, dry_run: bool) -> Ladder:
    if game not in deployment.games:
        ledger_end(deployment, game)
    return ladder_to_change(deployment, game, wait, dry_run)


def _about(found: list[Case], player_id: str | None) -> list[Case]:
    return [one for one in found if player_id is None or clean_id(player_id) in one.players]


def _named(game: str, known: list[Case], names: Sequence[str]) -> list[Case]:
    by_name = {one.case: one for one in known}
    if unknown := [name for name in names if name not in by_name]:
        raise NotFound(
            f"{game} has no case {unknown[0]!r}; `ladderlog review list {game}` lists them"
        )
    return [by_name[name] for name in dict.fromkeys(names)]
