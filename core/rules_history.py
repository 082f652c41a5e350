"""What a ledger's rules, settings and reverts say about its other entries."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

from .entries import Entry, Revert
from .rules import GameSettings, ModeSettings, Rules, parse_recorded, parse_settings
from .timeline import Change, Timeline

RULES_HISTORY_KINDS = ("rules", "settings", "revert")
_DEFAULTS = ModeSettings()


class Scope(NamedTuple):
    """The positions at which the reports of a mode's or a region's matches are reverted."""

    positions: range
    mode: str | None
    region: str | None


class RulesHistory:
    """Which positions are reverted, and which rules hold when.

    The first rules always stand, and so do settings.
    """

    def __init__(
        self, entries: Iterable[tuple[int, Entry]] = (), positions: Mapping[bytes, int] = {}
    ) -> None:
        """Takes entries with their positions. `positions` has those of other entries, by id."""
        self.entries = sorted(entries, key=itemgetter(0))
        self.positions = {**positions, **{entry.id: at for at, entry in self.entries}}
        self.reverted: list[range] = []
        self.scopes: list[Scope] = []  # of the reverts that are limited to some matches
        changes: list[Change] = []
        for position, entry in reversed(self.entries):  # a revert is undone only by a later one
            if self.is_reverted(position):
                continue
            if entry.kind == "revert":
                start, end = self._bounds(entry.body)
                span = range(max(start, self.entries[0][0] + 1), min(end, position))
                scope = Scope(span, entry.body.get("mode"), entry.body.get("region"))
                if scope.mode or scope.region:
                    self.scopes.append(scope)
                else:
                    self.reverted.append(scope.positions)
            elif entry.kind == "rules":
                rules = parse_recorded(entry.body["rules"])
                changes.append(Change(entry.body["since"], rules, entry.body["boards"]))
        self.timeline = Timeline(changes[::-1] or [Change(None, Rules())])

    def is_reverted(self, position: int) -> bool:
        return any(position in one for one in self.reverted)

    def is_report_reverted(self, position: int, mode: str | None, region: str | None) -> bool:
        names = self.timeline.mode_names
        return self.is_reverted(position) or any(
            position in one.positions
            and (one.mode is None or names.get(one.mode, one.mode) == mode)
            and one.region in (None, region)
            for one in self.scopes
        )

    def settings_history(self) -> list[tuple[GameSettings, int]]:
        """Returns all recorded settings, oldest first, each with the time of its entry."""
        texts = ((entry.body.get("settings"), entry.recorded_at) for _, entry in self.entries)
        return [(parse_settings(text), at_ms) for text, at_ms in texts if text]

    @cached_property
    def settings(self) -> GameSettings | None:
        """The latest recorded settings. A mode that they lack keeps its last, for late results."""
        recorded = [one for one, _ in self.settings_history()]
        modes = {name: mode for one in recorded for name, mode in one.modes.items()}
        return recorded[-1].model_copy(update={"modes": modes}) if recorded else None

    @cached_property
    def rules(self) -> Rules | None:
        """The latest rules with the latest settings. None if the ledger has no settings yet."""
        return self.settings and self.timeline.latest.with_settings(self.settings)

    def mode_settings(self, mode: str) -> ModeSettings:
        return self.settings.modes.get(mode, _DEFAULTS) if self.settings else _DEFAULTS

    def _bounds(self, revert: Revert) -> tuple[int, int]:
        if revert["entries"] is None:
            return revert["start"], revert["end"]
        ids = {one["id"] for one in revert["entries"]}
        found = [self.positions[one] for one in ids & self.positions.keys()]
        return (min(found), max(found) + 1) if found else (0, 0)
