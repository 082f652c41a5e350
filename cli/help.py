"""Lists the commands by job, each with its whole summary and an example."""

from collections.abc import Iterator
from typing import Any

# By job, the commands and the file of this folder that has each.
JOBS = {
    "Get started": {"demo": "demo", "init": "init"},
    "Bring data in": dict.fromkeys(("import", "seed", "profiles"), "writes"),
    "Read boards": dict.fromkeys(("top", "rank", "neighbors", "friends", "groups"), "reads"),
    "Correct mistakes": dict.fromkeys(("backfill", "void", "revert", "redrive"), "corrections")
    | {"adjust": "writes"},
    "Audit": dict.fromkeys(("replay", "verify", "offsets", "changes"), "audits")
    | {"explain": "explain", "mark": "marks", "diff": "marks"},
    "Rules, ratings and seasons": {"rules": "rules", "tune": "ratings", "predict": "ratings"}
    | {"close": "seasons", "events": "seasons"},
    "Moderate players": dict.fromkeys(("review", "ban", "unban", "calibrate"), "integrity")
    | dict.fromkeys(("merge", "erase", "purge"), "accounts"),
    "Matchmaking": dict.fromkeys(("simulate", "queues", "abort"), "matchmaking"),
    "Copy data out, and back": dict.fromkeys(("export", "backup", "restore"), "copies"),
    "Run and watch the service": {"run": "running", "serve": "serving", "rejects": "audits"}
    | dict.fromkeys(("status", "doctor", "rebuild", "register", "compile"), "running"),
}
FILES = {name: file for commands in JOBS.values() for name, file in commands.items()}
_EXAMPLE = "\b\nExample:\n  "  # Click does not wrap a paragraph that starts with \b


def example_of(name: str, arguments: str) -> str:
    """Returns the end of a command's own help."""
    return f"{_EXAMPLE}ladderlog {name} {arguments}".rstrip()


def example_in(command: Any) -> str:
    return command.epilog.removeprefix(_EXAMPLE)


def summary_of(command: Any) -> str:
    return " ".join(command.help.split())


def commands_for(job: str, root: Any) -> Iterator[tuple[str, Any]]:
    """Yields each command with its whole name, such as `rules apply`."""
    for name in JOBS[job]:
        command = root.get_command(None, name)
        within = getattr(command, "commands", {"": command})
        yield from ((f"{name} {its}".rstrip(), one) for its, one in within.items())


def write_commands(root: Any, formatter: Any) -> None:
    width = max(len(name) for job in JOBS for name, _ in commands_for(job, root))
    for job in JOBS:
        with formatter.section(job):
            for name, command in commands_for(job, root):
                formatter.write_dl([(name.ljust(width), summary_of(command))])
                formatter.write(f"{'':{width + 4}}$ {example_in(command)}\n")
