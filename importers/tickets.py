"""Reads a ticket file: JSON Lines of what is asked of a matchmaker, with `at` in seconds."""

from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ..core.errors import Invalid, json_problem
from ..core.matchmaking.fleet import MAX_LEASE_S
from ..core.matchmaking.match_rules import Attribute
from ..core.matchmaking.records import Request, RequestKind
from .files.documents import NumberText, json_lines
from .files.locations import Files

_Number = Annotated[float, BeforeValidator(lambda value: str(value))]  # so that true is not 1
_as_given = BeforeValidator(lambda value: float(value) if isinstance(value, NumberText) else value)
_Attributes = dict[str, Annotated[Attribute, _as_given]]


class _Line(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Member(_Line):
    player_id: str
    rating: _Number | None = None
    uncertainty: _Number | None = None
    pings: dict[str, float] = {}
    blocked: list[str] = []
    attributes: _Attributes = {}
    roles: list[str] = []
    sides: list[str] = []
    present: bool = True


class _Ticket(_Line):
    ticket_id: str
    mode: str | None = None
    region: str | None = None
    party_id: str | None = None
    fill: bool = False
    declines: bool = False
    members: list[_Member]


class _Server(_Line):
    server_id: str
    region: str | None = None
    modes: list[str] = []
    capacity: Annotated[int, Field(ge=0)]
    load: Annotated[int, Field(ge=0)] = 0
    healthy: bool = True
    attributes: _Attributes = {}
    max_matches: Annotated[int, Field(ge=0)] | None = None


class _Timed(BaseModel):
    at: Annotated[float, Field(ge=0, le=4e9, allow_inf_nan=False)]


class _Other(_Line):
    cancel: str | None = None
    silent: str | None = None
    heartbeat: str | None = None
    server: _Server | None = None


def read_tickets(path: Path, game: str, encoding: str | None = None) -> list[Request]:
    """Returns the file's requests in order of time. Each request's `offset` is its line."""
    requests = []
    if len((files := Files(path)).found) > 1:
        raise Invalid(f"{path} should be one file")
    for line, record in json_lines(files.found[0], encoding, marks_numbers=True):
        try:
            if isinstance(record, Invalid):
                raise record
            time_ms = round(1000 * _Timed.model_validate(record).at)
            del record["at"]
            for kind, body in _requests(record).items():
                requests.append(Request(game, kind, body, line, time_ms))
        except ValidationError as error:
            mistake = error.errors()[0]
            where, problem = ".".join(map(str, mistake["loc"])), json_problem(mistake).lower()
            raise Invalid(f"{path.name}, line {line}, {where}: {problem}") from None
        except Invalid as error:
            raise Invalid(f"{path.name}, line {line}: {error}") from None
    if not requests:
        raise Invalid(f"{path} is empty")
    return sorted(requests, key=attrgetter("time_ms"))


def _requests(record: dict[str, Any]) -> dict[RequestKind, Any]:
    if "ticket_id" in record or "members" in record:
        ticket = _Ticket.model_validate(record)
        gone = [member.player_id for member in ticket.members if not member.present]
        return {"ticket": ticket.model_dump(), "heartbeat": {"player_ids": gone, "present": False}}
    other = _Other.model_validate(record)
    if len(other.model_dump(exclude_none=True)) != 1:
        raise Invalid("it should be one ticket, cancel, silent, heartbeat or server")
    if other.server:
        return {"lease": other.server.model_dump() | {"address": None, "seconds": MAX_LEASE_S}}
    if other.cancel is not None:
        return {"cancel": {"ticket_id": other.cancel}}
    heartbeat = {"player_ids": [other.silent or other.heartbeat or ""], "present": not other.silent}
    return {"heartbeat": heartbeat | {"is_lasting": True}}
