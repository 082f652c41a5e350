"""Puts the routes, the console and the error shape together."""

from importlib import metadata, resources
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles

from . import console
from .access import Keys
from .errors import HANDLED, answer_error
from .routes import boards, changes, games, insight, matches, matchmaking, players, results, servers
from .service import Service

_ROUTES = boards, results, matchmaking, servers, matches, players, games, insight, changes
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def build_app(service: Service, keys: Keys) -> FastAPI:
    def ready(_: Request) -> Response:
        service.require_store()
        return PlainTextResponse("ok\n")

    app = FastAPI(
        title="ladderlog",
        version=metadata.version("ladderlog"),
        lifespan=lambda _: service.running(),
        docs_url=None,  # FastAPI's pages load scripts from other hosts, so the console has its own
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers=dict.fromkeys(HANDLED, answer_error),
    )
    app.state.service, app.state.keys = service, keys
    for routes in _ROUTES:
        app.router.routes += routes.router.routes  # `include_router` adds a layer to each request
    app.add_route("/healthz", _healthy)
    app.add_route("/readyz", ready)
    app.add_route("/", lambda _: RedirectResponse("console/"))
    app.add_route("/docs", lambda _: RedirectResponse("console/#/api"))
    app.mount("/console", _Console(directory=str(resources.files(console)), html=True))
    app.openapi()["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    return app


async def _healthy(_: Request) -> Response:
    return PlainTextResponse("ok\n")


class _Console(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_PAGE_HEADERS)
        return response
