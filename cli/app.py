"""The command line's root, and the settings that every command takes before or after its name."""

import inspect
import shlex
from collections.abc import Callable
from contextlib import closing
from functools import wraps
from typing import Annotated, Any

import typer

from ..flows.deployment import Deployment, Settings
from .options import file_options
from .progress import progress_bars

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_SETTINGS = {
    "config": "The rules file. [default: ladderlog.toml]",
    "kafka": "Bootstrap servers. [default: the embedded log]",
    "kafka_config": "A file of librdkafka properties, such as those of TLS and SASL.",
    "registry": "A Schema Registry's URL.",
    "redis": "A redis:// URL. [default: the embedded store]",
    "data": "The folder for embedded parts and caches. [default: .ladderlog]",
    "prefix": "Starts every topic and key. [default: ladderlog]",
    "archive": "A folder or URL for closed seasons. [default: in the data folder]",
}
flags: dict[str, str] = {}  # the settings given on this command line


def _takes_settings(
    function: Callable[..., None], own: list[inspect.Parameter]
) -> Callable[..., None]:
    @wraps(function)
    def call(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in _SETTINGS}
        flags.update({name: value for name, value in given.items() if value is not None})
        function(**arguments)

    shared = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                str | None, typer.Option(help=f"{text} [env: LADDERLOG_{name.upper()}]")
            ],
        )
        for name, text in _SETTINGS.items()
    ]
    call.__signature__ = inspect.Signature([*own, *shared])  # pyright: ignore[reportAttributeAccessIssue]
    call.__annotations__ = {one.name: one.annotation for one in (*own, *shared)}
    return call


def command(
    name: str, group: typer.Typer = app
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Register a function whose first parameter is the deployment.

    If it has one named `options`, the command takes the flags that say how to read a file.
    """

    def register(function: Callable[..., None]) -> Callable[..., None]:
        _, *own = inspect.signature(function).parameters.values()
        of_files = inspect.signature(file_options).parameters
        reads_a_file = any(one.name == "options" for one in own)
        if reads_a_file:
            own = [*(one for one in own if one.name != "options"), *of_files.values()]

        @wraps(function)
        def call(**arguments: Any) -> None:
            if reads_a_file:
                arguments["options"] = file_options(*map(arguments.pop, of_files))
            with (
                progress_bars() as progress,
                closing(Deployment(Settings.given(**flags), progress)) as deployment,
            ):
                function(deployment, **arguments)

        group.command(name)(_takes_settings(call, own))
        return function

    return register


def command_line(*words: str) -> str:
    """A command for the user to run next, with the settings that were given as flags."""
    line = shlex.join(["ladderlog", *words])
    for name, value in flags.items():
        is_secret = name in ("redis", "registry") and ("@" in value or "password" in value)
        line += f" --{name.replace('_', '-')} " + (
            f'"$LADDERLOG_{name.upper()}"' if is_secret else shlex.quote(value)
        )
    return line


def _root() -> None:
    """Ranked ladders as a stream pipeline."""


app.callback()(_takes_settings(_root, []))
