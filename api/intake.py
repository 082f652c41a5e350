"""Checks, charges and appends the results that game servers report."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..core.errors import Invalid
from ..core.ids import BOT
from ..core.match import BadMatch, Match, Participant, checked, players_of
from ..core.shapes import NEUTRAL, SIDE
from ..core.tokens import with_claims
from ..log.log import RESULTS
from ..runtime.clock import now_ms
from ..runtime.deployment import Deployment
from ..schemas.records import RESULT
from . import bodies
from .access import Caller
from .batcher import Batcher
from .errors import Refused
from .games import GameCatalog
from .rate_limits import Cost, RateLimits

Refusal = Invalid | Refused


class Report(NamedTuple):
    caller: Caller
    game: str
    match_id: str
    body: bodies.Finished


class Checked(NamedTuple):
    game: str
    match: Match
    value: bytes  # for the `results` topic


class ResultIntake:
    """Takes the reports of concurrent requests together, so that they share each round trip."""

    def __init__(self, deployment: Deployment, games: GameCatalog, limits: RateLimits) -> None:
        self._deployment, self._games, self._limits = deployment, games, limits
        self._batcher = Batcher[bool, list[Report], list[Checked | Refusal]](self._take_together)

    async def take(self, reports: list[Report]) -> list[Checked | Refusal]:
        """Returns once those that are not refused are in the log. A lone one has its own lane."""
        if self._deployment.lacks_secret and any(map(self._needs_token, reports)):
            _ = self._deployment.keyring  # which raises here, so as to fail no other request
        return await self._batcher.ask(len(reports) == 1, reports)

    def charged(self, report: Report) -> Checked:
        """Checks and charges a report ahead of `take`, which then charges nothing for it."""
        one = self._checked(report)
        if refusal := self._limits.refusals([_cost(one)])[0]:
            raise refusal
        return one

    def _checked(self, report: Report) -> Checked:
        """Raises where `validate` would reject the result."""
        caller, game, match_id, body = report
        timeline = self._games.timelines[game]
        needs_token = self._needs_token(report)
        match, token = _match_of(match_id, body), body.match_token if needs_token else None
        record: dict[str, Any] = {
            "game": game,
            "match": match,
            "token": token,
            "clients": _clients_of(body),
        }
        record["is_time_assumed"] = body.ended_at is None
        try:
            if needs_token:
                claims = self._deployment.keyring.open(token or "")
                caller.require_server(claims.server_id, "match_token")
                record["server_id"] = claims.server_id
                match = with_claims(claims, game, claims.server_id, match, timeline.latest)
            match = checked(match, timeline.at(match["ended_at"]))
            return Checked(game, match, RESULT.encode(record))
        except BadMatch as error:
            field = error.field if error.seat is None else f"results.{error.seat}.{error.field}"
            raise Invalid(f"{field}: {error.problem}", field) from None
        except Invalid as error:
            if not needs_token:
                raise
            why = str(error) if body.match_token else "token: there is none"
            raise Refused(403, "bad_token", why, "match_token") from None

    def _needs_token(self, report: Report) -> bool:
        return self._games.timelines[report.game].latest.needs_token(report.body.mode)

    def _take_together(self, _: bool, calls: list[list[Report]]) -> list[list[Checked | Refusal]]:
        found = [self._checked_or_refused(report) for reports in calls for report in reports]
        costs = [_cost(one) if isinstance(one, Checked) else None for one in found]
        found = [why or one for why, one in zip(self._limits.refusals(costs), found, strict=True)]
        taken = (one for one in found if isinstance(one, Checked))
        self._deployment.append(
            RESULTS, [(one.match["match_id"].encode(), one.value) for one in taken]
        )
        in_turn = iter(found)
        return [[next(in_turn) for _ in reports] for reports in calls]

    def _checked_or_refused(self, report: Report) -> Checked | Refusal:
        try:
            one = self._checked(report)
            self._deployment.ensure(RESULTS)
            self._deployment.log.sizes.require(
                RESULTS, len(one.match["match_id"].encode()) + len(one.value)
            )
        except (Invalid, Refused) as error:
            return error
        return one


def _cost(result: Checked) -> Cost:
    player_ids = [who for who in sorted(players_of(result.match)) if not who.startswith(BOT)]
    return Cost("results", result.game, player_ids, "results", result.match["match_id"])


def _match_of(match_id: str, body: bodies.Finished) -> Match:
    return {
        "match_id": match_id,
        "mode": body.mode,
        "region": body.region,
        "started_at": body.started_at,
        "ended_at": max(now_ms(), body.started_at or 0) if body.ended_at is None else body.ended_at,
        "team_scores": body.team_scores,
        "participants": list(map(_participant_of, body.results)),
        "sequence": body.sequence,
        "tags": _without_nulls(body.tags) | ({NEUTRAL: "true"} if body.neutral else {}),
    }


def _participant_of(one: bodies.Played) -> Participant:
    return {
        "player_id": one.player_id,
        "team": one.team,
        "place": one.place,
        "outcome": one.outcome,
        "score": one.score,
        "left": bool(one.left),
        "clan": None,
        "verified": None,
        "stats": _without_nulls(one.stats),
        "tags": _without_nulls(one.tags) | ({SIDE: one.side} if one.side else {}),
    }


def _clients_of(body: bodies.Finished) -> list[dict[str, Any]]:
    known = (one for one in body.results if one.device or one.address)
    return [
        {"player_id": one.player_id, "device": one.device, "address": one.address} for one in known
    ]


def _without_nulls(details: Mapping[str, Any] | None) -> dict[str, Any]:
    return {name: one for name, one in details.items() if one is not None} if details else {}
