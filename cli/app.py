"""The command line's root, and the settings that every command takes before or after its name."""

import inspect
import shlex
import signal
import sys
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import wraps
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.main import get_group

from ..runtime.deployment import Deployment, Request
from ..runtime.settings import Settings
from .help import FILES, example_of, summary_of, write_commands
from .options import file_options
from .output import note
from .progress import progress_bars

Command = Callable[..., None]


class _LazyGroup(TyperGroup):
    """Loads only the file of the command that is run, so that a read starts fast."""

    def list_commands(self, ctx: Any) -> list[str]:
        self._load(FILES.values())
        return list(FILES)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in self.commands:  # a typo is compared with every name
            self._load([FILES[cmd_name]] if cmd_name in FILES else FILES.values())
        return self.commands.get(cmd_name)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        self._load(FILES.values())
        write_commands(self, formatter)

    def _load(self, files: Iterable[str]) -> None:
        for file in files:
            import_module(f".{file}", __package__)  # which registers its commands
        self.commands = get_group(app).commands


class _Subcommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary_of(one)) for name, one in self.commands.items()])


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


def _setting_parameter(name: str) -> inspect.Parameter:
    return _flag(name, typer.Option(help=f"{_SETTINGS[name]} [env: LADDERLOG_{name.upper()}]"))


def _flag(name: str, option: Any) -> inspect.Parameter:
    kind, annotation = inspect.Parameter.KEYWORD_ONLY, Annotated[str | None, option]
    return inspect.Parameter(name, kind, default=None, annotation=annotation)


_ID = _flag("request_id", typer.Option("--id", help="A retry with it gets the first answer."))
_EXPECTED = _flag(
    "expect_offset", typer.Option(metavar="OFFSET", help="Refuse if the ledger has gone past it.")
)
_OF_ONE_ATTEMPT = ("style", "no_wait", "yes", "dry_run")


def _request(name: str, arguments: dict[str, Any]) -> Request:
    """Takes an orchestrator's flags out of a command's arguments."""
    request_id, expected = (arguments.pop(one.name, None) for one in (_ID, _EXPECTED))
    given = {key: one for key, one in arguments.items() if one and key not in _OF_ONE_ATTEMPT}
    return Request(request_id, expected, f"{name} {sorted(given.items())}")


def _with_settings(function: Command, own: list[inspect.Parameter]) -> Command:
    """Returns a function that takes `own` and the settings, and keeps the latter in `flags`."""

    @wraps(function)
    def call(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in _SETTINGS}
        flags.update({name: value for name, value in given.items() if value is not None})
        function(**arguments)

    parameters = [*own, *map(_setting_parameter, _SETTINGS)]
    call.__signature__ = inspect.Signature(parameters)  # pyright: ignore[reportAttributeAccessIssue]
    call.__annotations__ = {one.name: one.annotation for one in parameters}
    return call


def command(
    name: str,
    example: str,
    group: typer.Typer = app,
    takes_id: bool = False,
    takes_offset: bool = False,
) -> Callable[[Command], Command]:
    """Registers a function whose first parameter is the deployment. `example` has its arguments.

    If it has one named `options`, the command takes the flags that say how to read a file. One
    that writes `takes_id`, and if it plans its change on the ladder, `takes_offset` too.
    """

    def register(function: Command) -> Command:
        _, *own = inspect.signature(function).parameters.values()
        file_flags = inspect.signature(file_options).parameters
        reads_a_file = any(one.name == "options" for one in own)
        if reads_a_file:
            own = [*(one for one in own if one.name != "options"), *file_flags.values()]
        own += [_ID] * takes_id + [_EXPECTED] * takes_offset

        @wraps(function)
        def call(**arguments: Any) -> None:
            request = _request(name, arguments)
            if reads_a_file:
                arguments["options"] = file_options(*map(arguments.pop, file_flags))
            settings = Settings.given(**flags)
            with progress_bars() as progress, closing(Deployment(settings, progress)) as deployment:
                deployment.request = request
                try:
                    function(deployment, **arguments)
                except KeyboardInterrupt as stop:  # Typer would exit without a word
                    note(". ".join(["ladderlog: interrupted", *getattr(stop, "__notes__", ())]))
                    raise

        whole_name = name if group is app else f"{group.info.name} {name}"
        group.command(name, epilog=example_of(whole_name, example))(_with_settings(call, own))
        return function

    return register


def command_group(name: str, summary: str) -> typer.Typer:
    group = typer.Typer(
        name=name, cls=_Subcommands, no_args_is_help=True, help=summary, rich_markup_mode=None
    )
    app.add_typer(group, name=name)
    return group


def command_line(*words: str) -> str:
    """Returns a command for the user to run next, with the settings that were given as flags."""
    line = shlex.join(["ladderlog", *words])
    for name, value in flags.items():
        is_secret = name in ("redis", "registry") and ("@" in value or "password" in value)
        shown = f'"$LADDERLOG_{name.upper()}"' if is_secret else shlex.quote(value)
        line += f" --{name.replace('_', '-')} {shown}"
    return line


def exit_on_sigterm() -> None:
    """Makes SIGTERM unwind the stack, so that a long-running command cleans up."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"ladderlog {version('ladderlog')}")
        raise typer.Exit


_VERSION = typer.Option(
    "--version", callback=_print_version, is_eager=True, help="Print the release."
)


def _root(version: Annotated[bool, _VERSION] = False) -> None:
    """Matchmaking and ranked ladders as a stream pipeline. Each command has its own --help."""


app.callback()(_with_settings(_root, [*inspect.signature(_root).parameters.values()]))
