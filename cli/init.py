"""`init`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.errors import Invalid
from ..runtime.deployment import Deployment
from .app import command, command_line
from .options import FileFlags
from .output import print_table

SHOWN_PROBLEMS = 5

FromFiles = Annotated[
    list[str] | None, Option("--from", metavar="FILE", help="Results to fit the rules to.")
]
MoreFiles = Annotated[
    list[str] | None, Argument(metavar="[FILE]...", help="More files, after the one of --from.")
]
FromTopic = Annotated[str | None, Option(metavar="TOPIC", help="A topic to propose a source for.")]
Descriptor = Annotated[Path | None, Option(metavar="FILE", help="Of the topic's Protobuf.")]
MessageName = Annotated[str | None, Option(metavar="NAME", help="The type in that descriptor.")]
GameName = Annotated[str, Option(help="The game's name.")]


@command("init", "--from results.csv")
def init(
    deployment: Deployment,
    options: FileFlags,
    more: MoreFiles = None,
    files: FromFiles = None,
    from_topic: FromTopic = None,
    descriptor: Descriptor = None,
    message: MessageName = None,
    game: GameName = "arena",
) -> None:
    """Write a commented rules file, fitted to your result files or your topic."""
    from ..ops.starter.rules_file import rules_text, write_rules
    from ..ops.starter.survey import Survey

    names, config = [*(files or ()), *(more or ())], deployment.settings.config
    if bool(descriptor) != bool(message) or (message and not from_topic):
        raise Invalid("--descriptor and --message go together, and with --from-topic")
    if from_topic and (names or options.flags()):
        raise Invalid("--from-topic cannot go with a file, or with a file's flags")
    if from_topic:
        _from_topic(deployment, game, from_topic, descriptor, message)
    elif names:
        _from_files(config, game, names, options)
    else:
        write_rules(config, rules_text(game, Survey()))
        print(f"Wrote {config}. Look it over, then import your results:\n")
        print(command_line("import", game, "results.csv", *options.flags()))


def _from_files(config: Path, game: str, names: list[str], options: FileFlags) -> None:
    from ..importers.files.locations import Files
    from ..ops.starter.from_files import propose
    from ..ops.starter.rules_file import rules_text, write_rules

    found = propose(Files(*names), options)
    write_rules(config, rules_text(game, found.survey))
    _print_columns(found.used, found.unused, "column")
    print(*found.notes, f"It has {found.matches:,} match(es).", sep="\n")
    _print_problems(list(map(str, found.bad)), "more cannot be read, which --skip-bad leaves out")
    print(f"\nWrote {config}. Look it over, then import your results:\n")
    print(
        command_line(
            "import", game, *names, *found.options.flags(), *["--skip-bad"] * bool(found.bad)
        )
    )


def _from_topic(
    deployment: Deployment, game: str, topic: str, descriptor: Path | None, message: str | None
) -> None:
    from ..ops.starter.from_topic import propose
    from ..ops.starter.rules_file import rules_text, source_text, write_rules

    config = deployment.settings.config
    found = propose(deployment, topic, descriptor, message)
    _print_columns(found.source["fields"], found.unused, "path")
    print(f"It is fitted to the topic's latest {found.records:,} record(s).")
    _print_problems(found.problems, "would be rejected")
    if config.exists():
        print(f"\nAdd this to {config}, then try it with `ladderlog doctor`:\n")
        print(source_text(game, found.source), end="")
    else:
        write_rules(config, rules_text(game, found.survey, found.source))
        print(f"\nWrote {config}. Look it over, try it with `ladderlog doctor`, then run:\n")
        print(command_line("run", "--until-idle"))


def _print_columns(used: dict[str, str], unused: list[str], kind: str) -> None:
    print_table(["field", kind], [{"field": name, kind: one} for name, one in used.items()])
    print(f"\nNot used: {', '.join(map(repr, unused)):.1000}." if unused else "")


def _print_problems(problems: list[str], what: str) -> None:
    if problems:
        print(
            f"{len(problems):,} {what}:",
            *list(dict.fromkeys(problems))[:SHOWN_PROBLEMS],
            sep="\n  ",
        )
