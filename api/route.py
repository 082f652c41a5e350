"""The checks that every route makes before its own work."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import ValidationError, create_model
from starlette.types import Message

from ..core.errors import Invalid
from ..ops.writing.actors import acting_for
from ..runtime import metrics
from .access import Role
from .bodies import MAX_BODY_BYTES
from .errors import Failure, Refused

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


def for_roles(*roles: Role) -> dict[str, Any]:
    """Returns the arguments for a route's decorator that limit it to these roles.

    OpenAPI shows the roles, and `GuardedRoute` enforces them.
    """
    return {
        "openapi_extra": {"x-roles": list(roles), "security": [{"key": []}]},
        "responses": {"4XX": {"model": Failure}, 503: {"model": Failure}},
    }


class GuardedRoute(APIRoute):
    """Checks the caller before anything of the request is parsed."""

    def get_route_handler(self) -> Handler:
        roles = (self.openapi_extra or {})["x-roles"]
        known = {one.name for one in self.dependant.query_params}
        handle = _bounded(super().get_route_handler()) if self.body_field else self._without_body()

        async def guarded(request: Request) -> Response:
            scope = request.scope
            metrics.HTTP_REQUESTS.inc()
            caller = scope["app"].state.keys.caller(dict(scope["headers"]))
            scope["caller"] = caller
            if caller.roles.isdisjoint(roles):
                message = f"this route is for the role {' or '.join(roles)}"
                raise Refused(403, "forbidden", message, "Authorization")
            if scope["method"] != "GET":
                _refuse_stray_parameters(request, known)
            acting_for.set(caller.name or "api")
            return await handle(request)

        return guarded

    def _without_body(self) -> Handler:
        """Returns a handler that checks all parameters in one call.

        FastAPI checks them one by one, which cost more than reading a rank.
        """
        declared = [*self.dependant.path_params, *self.dependant.query_params]
        fields: Any = {one.name: (one.field_info.annotation, one.field_info) for one in declared}
        check = create_model(self.name, **fields).model_validate

        async def handle(request: Request) -> Response:
            try:
                given = check(dict(request.query_params.multi_items()) | request.path_params)
            except ValidationError as error:
                mistakes = [one | {"loc": ("query", *one["loc"])} for one in error.errors()]
                raise RequestValidationError(mistakes) from None
            return await self.endpoint(request, **vars(given))

        return handle


def _refuse_stray_parameters(request: Request, known: set[str]) -> None:
    """Refuses unknown query parameters, or a write with `dry_run` in its query would go ahead."""
    if unknown := request.query_params.keys() - known:
        problem = "it is not a query parameter of this route; it may belong in the body"
        raise Invalid(f"{min(unknown)}: {problem}", min(unknown))


def _bounded(handle: Handler) -> Handler:
    """Limits the size of a handler's body. FastAPI's own limit would not answer in our shape."""

    async def bounded(request: Request) -> Response:
        size = 0

        async def receive() -> Message:
            nonlocal size
            message = await request.receive()
            size += len(message.get("body", b""))
            if size > MAX_BODY_BYTES:
                raise HTTPException(413, f"a body has at most {MAX_BODY_BYTES:,} bytes")
            return message

        return await handle(Request(request.scope, receive))

    return bounded
