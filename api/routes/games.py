"""The lists of games, seasons and boards."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from ...core.address import GLOBAL
from ...ops.listings import boards_of, seasons_of
from ...runtime.clock import now_ms
from ..access import READERS
from ..bodies import InPath
from ..errors import blaming
from ..route import GuardedRoute, for_roles
from ..service import answer, service_of

router = APIRouter(prefix="/v1/games", tags=["games"], route_class=GuardedRoute)


@router.get("", **for_roles(*READERS))
async def games(request: Request) -> Response:
    """Each game, with its regions, modes and current season."""
    service = service_of(request)
    rows = [
        {
            "game": game,
            "season": timeline.season_at(now_ms()),
            "regions": [GLOBAL, *timeline.latest.regions],
            "modes": list(timeline.latest.modes),
            "has_matchmaking": game in service.games.in_force.matched,
        }
        for game, timeline in sorted(service.games.timelines.items())
    ]
    return answer({"games": rows})


@router.get("/{game}/seasons", **for_roles(*READERS))
async def seasons(request: Request, game: InPath) -> Response:
    """The current season and each that has a board, the latest first."""
    service = service_of(request)
    game = service.games.named(game)
    store = service.deployment.readers_store
    with blaming("game"):
        found = await service.job("lists", lambda: seasons_of(store, game))
    return answer({"seasons": found})


@router.get("/{game}/boards", **for_roles(*READERS))
async def boards(
    request: Request, game: InPath, season: Annotated[str, Query(max_length=100)] = "current"
) -> Response:
    """The boards of a season in each region, with their addresses. Some may be of clans."""
    service = service_of(request)
    game = service.games.named(game)
    store = service.deployment.readers_store
    with blaming("season"):
        found = await service.job("lists", lambda: boards_of(store, game, season))
    return answer({"boards": found})
