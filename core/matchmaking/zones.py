"""Divides matchmaking into zones, and says which zones a request is for.

A *zone* is a set of a game's regions whose players may meet. It has a matchmaker of its own.
"""

from collections.abc import Mapping
from typing import NamedTuple

from ..address import GLOBAL
from ..entries import identity
from ..rules import Rules
from .records import Request, queue_region


class Zone(NamedTuple):
    number: int  # among the zones of all games
    game: str
    name: str | None  # None if it is its game's only one
    key: bytes  # of its records in `requests` and `matches`
    id: str  # differs whenever the zones of any game do


class Zoning:
    """Lists the zones of all games. A game's first zone also has `global`."""

    def __init__(self, games: Mapping[str, Rules]) -> None:
        self.zones: list[Zone] = []
        self.of_game: dict[str, list[Zone]] = {}
        self._games, self._of_region = games, dict[tuple[str, str], list[Zone]]()
        layout = {game: games[game].zones or {} for game in sorted(games)}
        version = identity(repr(layout).encode())[:4].hex()
        for game, named in layout.items():
            for name in named if len(named) > 1 else [None]:
                key = f"{game}/{name}/{version}" if name else game
                number = len(self.zones)
                self.zones.append(Zone(number, game, name, key.encode(), f"{version}/{number}"))
                self._of_region |= {
                    (game, one): self.zones[-1:] for one in named.get(name or "", ())
                }
            self.of_game[game] = [zone for zone in self.zones if zone.game == game]
        self._of_key = {(zone.game, zone.key): [zone] for zone in self.zones}

    def zones_of(self, request: Request) -> list[Zone]:
        """Returns the zones that a request is for. A ticket or a lease goes by its region.

        Any other goes to the zone that its record's key names, or else to all those of its game.
        A request for an unknown game goes to the very first zone, to be refused there.
        """
        game, zones = request.game, self.of_game.get(request.game)
        if not zones or len(zones) == 1:
            return zones or self.zones[:1]
        if request.kind == "ticket":
            return self.zone_with(game, queue_region(request.body, self._games[game].regions))
        if request.kind == "lease":
            return self.zone_with(game, request.body["region"] or GLOBAL)
        return self._of_key.get((game, request.key or b""), zones)

    def zone_with(self, game: str, region: str) -> list[Zone]:
        """Returns the zone of a region, as a list of one."""
        return self._of_region.get((game, region)) or self.of_game[game][:1]
