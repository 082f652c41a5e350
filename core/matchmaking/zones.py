"""Divides matchmaking into zones, and says which zones a request is for.

A *zone* is a set of a game's regions whose players may meet. It has a matchmaker of its own.
"""

from collections.abc import Mapping
from typing import NamedTuple

from ..entries import identity
from ..rules import Rules
from .records import Request, queue_region


class Zone(NamedTuple):
    number: int  # among the zones of all games
    id: str  # differs whenever the zones of any game do
    game: str
    key: bytes  # of its records in `requests`, `matches` and `forecasts`
    regions: list[str]  # none if it is its game's only zone


class Zoning:
    """Lists the zones of all games. A game's first zone also has `global`."""

    def __init__(self, games: Mapping[str, Rules]) -> None:
        self._games, layout = games, {game: games[game].zones or {} for game in sorted(games)}
        version = identity(repr(layout).encode())[:4].hex()
        self.zones: list[Zone] = []
        for game, named in layout.items():
            keys = {f"{game}/{name}/{version}": named[name] for name in named if len(named) > 1}
            for key, regions in (keys or {game: []}).items():
                number = len(self.zones)
                self.zones.append(Zone(number, f"{version}/{number}", game, key.encode(), regions))
        self.of_game = {game: [one for one in self.zones if one.game == game] for game in layout}

    def zones_of(self, request: Request) -> list[Zone]:
        """Returns the zones that a request is for. A ticket or a lease goes by its region.

        Any other goes to the zone that its record's key names, or else to all those of its game.
        A request for an unknown game goes to the very first zone, to be refused there.
        """
        game, zones = request.game, self.of_game.get(request.game)
        if not zones or len(zones) == 1:
            return zones or self.zones[:1]
        if request.kind == "ticket":
            return [self.zone_with(game, queue_region(request.body, self._games[game].regions))]
        if request.kind == "lease":
            return [self.zone_with(game, request.body["region"])]
        return [zone for zone in zones if zone.key == request.key] or zones

    def by_zone(self, requests: list[Request]) -> list[list[Request]]:
        """Returns the requests for each zone, by its number."""
        if len(self.zones) == 1:
            return [requests]
        theirs: list[list[Request]] = [[] for _ in self.zones]
        for request in requests:
            for zone in self.zones_of(request):
                theirs[zone.number].append(request)
        return theirs

    def zone_with(self, game: str, region: str | None) -> Zone:
        zones = self.of_game[game]
        return next((zone for zone in zones if region in zone.regions), zones[0])
