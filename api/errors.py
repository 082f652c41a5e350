"""Turns every error into a reply of the same shape."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from ..core.errors import Invalid, LadderlogError, NotFound, Outdated, TooLarge, json_problem
from ..runtime import metrics

Headers = Mapping[str, str] | None
logger = logging.getLogger("ladderlog")


class Problem(BaseModel):
    code: str = Field(description="Such as invalid, not_found, rate_limited or unavailable.")
    message: str
    field: str | None = Field(description="The part of the request that is at fault, if one is.")


class Failure(BaseModel):
    error: Problem


class Refused(LadderlogError):
    """A request that is well formed, but that this caller may not make, or not now."""

    def __init__(
        self, status: int, code: str, message: str, field: str | None, headers: Headers = None
    ) -> None:
        super().__init__(message, field)
        self.status, self.code, self.headers = status, code, headers


def as_refused(error: Refused | Invalid | NotFound) -> Refused:
    """Gives a caller's mistake its status and code."""
    match error:
        case Refused():
            return error
        case TooLarge():
            return Refused(413, "too_large", str(error), "body")
        case Outdated():
            return Refused(409, "outdated", str(error), error.field)
        case Invalid():
            return Refused(400, "invalid", str(error), error.field)
        case NotFound():
            return Refused(404, "not_found", str(error), error.field)


@contextmanager
def blaming(field: str | None) -> Iterator[None]:
    """Names this field in any error from the block that names none."""
    try:
        yield
    except (Invalid, NotFound) as error:
        error.field = error.field or field
        raise


def failure(
    status: int, code: str, message: str, field: str | None = None, headers: Headers = None
) -> JSONResponse:
    metrics.HTTP_ERRORS.labels(status).inc()
    return JSONResponse({"error": problem(code, message, field)}, status, headers)


def problem(code: str, message: str, field: str | None) -> dict[str, str | None]:
    return {"code": code, "message": _sendable(message), "field": field and _sendable(field)}


def _sendable(text: str) -> str:
    """Makes text safe to send. It may quote a request, of any length and with lone surrogates."""
    return text.encode(errors="replace").decode()[:3000]


async def answer_error(request: Request, error: Exception) -> JSONResponse:
    """Returns the reply for an error. It never repeats the input, which may hold a token."""
    match error:
        case Refused() | Invalid() | NotFound():
            error = as_refused(error)
            return failure(error.status, error.code, str(error), error.field, error.headers)
        case LadderlogError():
            logger.warning("a request failed: %s", error)
            is_trusted = "operator" in getattr(request.scope.get("caller"), "roles", ())
            message = str(error) if is_trusted else "the log or the store cannot be used now"
            return failure(503, "unavailable", message, headers={"Retry-After": "1"})
        case RequestValidationError():
            mistake = error.errors()[0]
            field = ".".join(map(str, mistake["loc"][1:])) or "body"
            return failure(400, "invalid", f"{field}: {json_problem(mistake)}", field)
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            code = {400: "invalid", 413: "too_large"}.get(error.status_code, code)
            field = "body" if error.status_code in (400, 413) else None
            return failure(error.status_code, code, error.detail, field, error.headers)
    return failure(500, "internal", "something went wrong; the server's log says what")


HANDLED = (LadderlogError, RequestValidationError, HTTPException, Exception)
