"""What every route shares: its checks, its view of the request, and its JSON reply."""

import json
import re
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable
from typing import Any
from urllib.parse import parse_qsl

from fastapi import HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import ValidationError, create_model
from pydantic.alias_generators import to_camel
from starlette.requests import ClientDisconnect

from ..core.errors import Invalid
from ..ops.documents import plain, to_json
from ..ops.writing.actors import acting_for
from ..runtime import metrics
from .access import ANYONE, Caller, Role
from .bodies import MAX_BODY_BYTES
from .errors import Failure, Refused
from .rate_limits import Cost, Limit
from .service import Service

Handler = Callable[[Request], Coroutine[Any, Any, Response]]
_JSON = re.compile(r"\s*application/(\S*\+)?json\s*(;|$)", re.IGNORECASE)


class Context(Request):
    """A request as a route gets it: with the service, a known caller, and a limit on its body."""

    service: Service
    caller: Caller
    most_bytes: int

    @property
    def is_operator(self) -> bool:
        """Without keys, only the console counts as one, since a program may be a gateway."""
        if self.caller is ANYONE:
            return self.headers.get("sec-fetch-site") == "same-origin"
        return "operator" in self.caller.roles

    async def stream(self) -> AsyncGenerator[bytes, None]:
        """Limits the size of the body. FastAPI's own limit would not answer in our shape."""
        size = 0
        async for chunk in super().stream():
            size += len(chunk)
            if size > self.most_bytes:
                raise HTTPException(413, f"this route takes at most {self.most_bytes:,} bytes")
            yield chunk

    def cost(self, kind: Limit, board: str, viewer: str | None, player: str | None) -> Cost | None:
        """Returns a read's cost to the viewer, or else to the player. Operators pay nothing."""
        who = viewer or player
        if who and not self.is_operator:
            return Cost(kind, board.partition(":")[0], [who], "viewer" if viewer else "player_id")
        return None

    async def charge(self, kind: Limit, board: str, viewer: str | None, player: str | None) -> None:
        await self.service.rate_limits.spend(self.cost(kind, board, viewer, player))


def answer(document: Any) -> Response:
    return Response(to_json(plain(document)), media_type="application/json")


def for_roles(*roles: Role, most_bytes: int = MAX_BODY_BYTES) -> dict[str, Any]:
    """Returns the arguments for a route's decorator that limit it to these roles.

    OpenAPI shows the roles, and `GuardedRoute` enforces them.
    """
    return {
        "openapi_extra": {"x-roles": list(roles), "x-max-bytes": most_bytes},
        "generate_unique_id_function": lambda route: to_camel(route.name),
        "responses": {"default": {"model": Failure, "description": "It failed."}},
    }


class GuardedRoute(APIRoute):
    """Checks the caller before anything of the request is parsed."""

    def get_route_handler(self) -> Handler:
        roles, most_bytes = map((self.openapi_extra or {}).__getitem__, ("x-roles", "x-max-bytes"))
        known = {name for one in self.dependant.query_params for name in _names_of(one)}
        takes_a_file = any(one.field_info.annotation is bytes for one in self.dependant.body_params)
        handle = super().get_route_handler() if takes_a_file else self._direct_handler()

        async def guarded(request: Request) -> Response:
            scope, state = request.scope, request.app.state
            metrics.HTTP_REQUESTS.inc()
            caller = scope["caller"] = state.keys.caller(dict(scope["headers"]))
            if caller.roles.isdisjoint(roles):
                message = f"this route is for the role {' or '.join(roles)}"
                raise Refused(403, "forbidden", message, "Authorization")
            if scope["query_string"]:
                _refuse_stray_parameters(request, known)
            acting_for.set(caller.name or "api")
            ctx = Context(scope, request.receive)
            ctx.service, ctx.caller, ctx.most_bytes = state.service, caller, most_bytes
            return await handle(ctx)

        return guarded

    def _direct_handler(self) -> Handler:
        """Returns a handler that checks the body and all parameters in one call.

        FastAPI checks them one by one, which halves the rate of cached reads (`./dev bench api`).
        """
        bodies = [one.name for one in self.dependant.body_params]
        declared = (
            self.dependant.path_params + self.dependant.query_params + self.dependant.body_params
        )
        fields: Any = {one.name: (one.field_info.annotation, one.field_info) for one in declared}
        check = create_model(self.name, **fields).model_validate

        async def handle(request: Request) -> Response:
            query = request.scope["query_string"].decode("latin-1")
            given = dict(parse_qsl(query, True) if query else ()) | request.path_params
            if bodies and (body := await _json_of(request)) is not None:
                given[bodies[0]] = body
            try:
                checked = check(given)
            except ValidationError as error:
                mistake = error.errors()[0]
                path = mistake["loc"] if mistake["loc"][0] in bodies else ("query", *mistake["loc"])
                raise RequestValidationError([mistake | {"loc": path}]) from None
            return await self.endpoint(request, **vars(checked))

        return handle


async def _json_of(request: Request) -> Any:
    """Returns None for an empty body. Another type is refused, since any page can send a form."""
    try:
        body = await request.body()
    except ClientDisconnect:
        raise Invalid("body: it did not arrive whole", "body") from None
    if not body:
        return None
    if not _JSON.match(request.headers.get("content-type", "")):
        raise Invalid("body: send it with the header Content-Type: application/json", "body")
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"body: it is not JSON: {error}", "body") from None


def _names_of(parameter: Any) -> Iterable[str]:
    """A parameter may be a model, whose fields are the query's."""
    return getattr(parameter.field_info.annotation, "model_fields", [parameter.alias])


def _refuse_stray_parameters(request: Request, known: set[str]) -> None:
    """Refuses unknown query parameters, since a misspelt one would silently change the answer."""
    if unknown := request.query_params.keys() - known:
        problem = f"the query parameters of this route are: {', '.join(sorted(known)) or 'none'}"
        raise Invalid(f"{min(unknown)}: {problem}", min(unknown))
