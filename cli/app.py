"""The command line's root, and the settings that every command takes before or after its name."""

import inspect
import shlex
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import wraps
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.main import get_group

from ..runtime.deployment import Deployment
from ..runtime.settings import Settings
from .options import file_options
from .output import note
from .progress import progress_bars

# The commands in each file of this folder.
FILES = {
    "demo": ["demo"],
    "running": ["init", "run", "rebuild", "status", "doctor", "register"],
    "serving": ["serve"],
    "reads": ["top", "rank", "neighbors", "friends"],
    "writes": ["import", "seed", "adjust"],
    "corrections": ["backfill", "void", "revert", "redrive"],
    "rules": ["rules"],
    "integrity": ["review", "ban", "unban", "erase", "calibrate"],
    "seasons": ["close", "events", "profiles"],
    "matchmaking": ["simulate", "queues"],
    "audits": ["replay", "verify", "offsets", "changes", "rejects"],
    "explain": ["explain"],
}


class _LazyGroup(TyperGroup):
    """Loads only the file of the command that is run, so that a read starts fast."""

    def list_commands(self, ctx: Any) -> list[str]:
        self._load(FILES)
        return [name for names in FILES.values() for name in names]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in self.commands:
            its_files = [file for file, names in FILES.items() if cmd_name in names]
            self._load(its_files or FILES)  # a typo is compared with every name
        return self.commands.get(cmd_name)

    def _load(self, files: Iterable[str]) -> None:
        for file in files:
            import_module(f".{file}", __package__)  # which registers its commands
        self.commands = get_group(app).commands


app = typer.Typer(
    cls=_LazyGroup,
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
                try:
                    function(deployment, **arguments)
                except KeyboardInterrupt as stop:  # Typer would exit without a word
                    note(". ".join(["ladderlog: interrupted", *getattr(stop, "__notes__", ())]))
                    raise

        group.command(name)(_takes_settings(call, own))
        return function

    return register


def command_group(name: str, summary: str) -> typer.Typer:
    group = typer.Typer(no_args_is_help=True, help=summary, rich_markup_mode=None)
    app.add_typer(group, name=name)
    return group


def command_line(*words: str) -> str:
    """A command for the user to run next, with the settings that were given as flags."""
    line = shlex.join(["ladderlog", *words])
    for name, value in flags.items():
        is_secret = name in ("redis", "registry") and ("@" in value or "password" in value)
        shown = f'"$LADDERLOG_{name.upper()}"' if is_secret else shlex.quote(value)
        line += f" --{name.replace('_', '-')} {shown}"
    return line


def _root() -> None:
    """Ranked ladders as a stream pipeline."""


app.callback()(_takes_settings(_root, []))
