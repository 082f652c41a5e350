"""Profiles and appeals."""

import asyncio
from functools import partial
from typing import Any

from fastapi import APIRouter, Response

from ...core.errors import NotFound
from ...core.match import checked_id
from ...ops.moderation.integrity import CaseSelection, review
from ...runtime.deployment import Request
from .. import bodies
from ..bodies import Game, InPath
from ..replies.operations import Appealed
from ..replies.records import PlayerId, StoredProfile
from ..route import Context, GuardedRoute, answer, for_roles

router = APIRouter(prefix="/v1/players", tags=["players"], route_class=GuardedRoute)
Profile = dict[str, Any] | None  # None removes it


@router.put("/{player_id:path}/profile", response_model=PlayerId, **for_roles("gateway"))
async def set_profile(ctx: Context, player_id: InPath, asked: bodies.Profile) -> Response:
    """Replaces the whole profile, with its friends."""
    return await _write_profile(ctx, asked.game, player_id, asked.model_dump(exclude={"game"}))


@router.delete("/{player_id:path}/profile", response_model=PlayerId, **for_roles("gateway"))
async def remove_profile(ctx: Context, player_id: InPath, game: Game = None) -> Response:
    """Removes a profile. The player stays on the boards."""
    return await _write_profile(ctx, game, player_id, None)


@router.get(
    "/{player_id:path}/profile", response_model=StoredProfile, **for_roles("gateway", "operator")
)
async def get_profile(ctx: Context, player_id: InPath, game: Game = None) -> Response:
    """A profile. It has the list of friends, which is why a reader may not see it."""
    player_id = checked_id("player_id", player_id)
    name = ctx.service.games.named(game)
    (found,) = await asyncio.to_thread(ctx.service.reads.reader.profiles, name, [player_id])
    if found is None:
        raise NotFound(f"{player_id!r} has no profile", "player_id")
    erased = ctx.service.games.erased(name)
    friends = [one for one in found["friends"] if one not in erased]
    return answer({"player_id": player_id, **found, "friends": friends})


@router.post(
    "/{player_id:path}/appeal", response_model=Appealed, **for_roles("gateway", "operator")
)
async def appeal(ctx: Context, player_id: InPath, asked: bodies.Appeal) -> Response:
    """Opens each of the player's rejected cases again."""
    game = ctx.service.games.named(asked.game)
    which = CaseSelection(player_id=player_id)
    reopen = partial(review, game=game, decision="appeal", which=which, reason=asked.reason)
    done = await ctx.service.change(reopen, Request(), blame="player_id")
    return answer({"cases": done["cases"], "offset": done["offset"]})


async def _write_profile(ctx: Context, game: str | None, player_id: str, new: Profile) -> Response:
    name = ctx.service.games.named(game)
    player_id = checked_id("player_id", player_id)
    ctx.service.require_log()
    write = partial(ctx.service.profiles.write, name, {player_id: new})
    await ctx.service.job("profiles", write, blame="clan")
    return answer({"player_id": player_id})
