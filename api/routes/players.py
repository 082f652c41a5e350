"""Profiles, history and appeals."""

import asyncio
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from ...core.errors import NotFound
from ...core.ladder.ladder import Ladder
from ...core.match import checked_id
from ...ops.audits.explain import player_story
from ...ops.moderation.integrity import CaseSelection, review
from .. import bodies
from ..access import READERS
from ..bodies import MAX_LISTED, Game, InPath, Viewer
from ..reads import age_s
from ..route import Context, GuardedRoute, answer, for_roles

router = APIRouter(prefix="/v1/players", tags=["players"], route_class=GuardedRoute)
Profile = dict[str, Any] | None  # None removes it
Limit = Annotated[int, Query(ge=0, le=MAX_LISTED, description="How many of the latest matches.")]


@router.put("/{player_id:path}/profile", **for_roles("gateway"))
async def set_profile(ctx: Context, player_id: InPath, asked: bodies.Profile) -> Response:
    """Replaces the whole profile, with its friends."""
    return await _write_profile(ctx, asked.game, player_id, asked.model_dump(exclude={"game"}))


@router.delete("/{player_id:path}/profile", **for_roles("gateway"))
async def remove_profile(ctx: Context, player_id: InPath, game: Game = None) -> Response:
    """The player stays on the boards."""
    return await _write_profile(ctx, game, player_id, None)


@router.get("/{player_id:path}/profile", **for_roles("gateway", "operator"))
async def profile(ctx: Context, player_id: InPath, game: Game = None) -> Response:
    """With its list of friends, which is why a reader may not see it."""
    player_id = checked_id("player_id", player_id)
    name = ctx.service.games.named(game)
    (found,) = await asyncio.to_thread(ctx.service.reads.reader.profiles, name, [player_id])
    if found is None:
        raise NotFound(f"{player_id!r} has no profile", "player_id")
    friends = [one for one in found["friends"] if not ctx.service.games.is_erased(name, one)]
    return answer({"player_id": player_id, **found, "friends": friends})


@router.get("/{player_id:path}/history", **for_roles(*READERS))
async def history(
    ctx: Context, player_id: InPath, game: Game = None, n: Limit = 100, viewer: Viewer = None
) -> Response:
    """A player's rating in each mode, and their latest matches with the ratings that they gave."""
    name = ctx.service.games.named(game)
    await ctx.charge("reads", name, viewer, player_id)

    def tell(ladder: Ladder) -> dict[str, Any]:
        story = player_story(name, ladder, player_id)
        latest = story.matches[::-1][:n]
        # Without verdicts, so that no cheat learns of a flag.
        matches = [{k: v for k, v in one.items() if k != "verdict"} for one in latest]
        reply = {"player_id": story.player_id, "ratings": story.ratings, "matches": matches}
        return reply | {"offset": ladder.offset, "age_s": age_s(ctx.service.games.as_of_s[name])}

    return answer(await ctx.service.ask_ladder(name, tell, blame=None))


@router.post("/{player_id:path}/appeal", **for_roles("gateway", "operator"))
async def appeal(ctx: Context, player_id: InPath, asked: bodies.Appeal) -> Response:
    """Opens each of the player's rejected cases again."""
    game = ctx.service.games.named(asked.game)
    ctx.service.require_log()
    which = CaseSelection(player_id=player_id)
    reopen = partial(review, ctx.service.deployment, game, "appeal", which, asked.reason)
    done = await ctx.service.job("changes", reopen, blame="player_id")
    return answer({"cases": done.cases, "offset": done.offset})


async def _write_profile(ctx: Context, game: str | None, player_id: str, new: Profile) -> Response:
    name = ctx.service.games.named(game)
    player_id = checked_id("player_id", player_id)
    ctx.service.require_log()
    write = partial(ctx.service.profiles.write, name, {player_id: new})
    await ctx.service.job("profiles", write, blame="clan")
    return answer({"player_id": player_id})
