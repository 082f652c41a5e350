"""`simulate`, `queues` and `abort`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.errors import Invalid
from ..runtime.deployment import Deployment
from . import options as shared
from .app import command
from .output import Format, Style, note, print_section, show

MatchSeconds = Annotated[float, Option(min=0, help="How long a match holds a file's servers.")]


@command("simulate", "arena --rate 10")
def simulate(
    deployment: Deployment,
    game: shared.Game,
    tickets: Annotated[Path | None, Option(metavar="FILE", help="JSON Lines of tickets.")] = None,
    rate: Annotated[float | None, Option(help="Made-up tickets a second.")] = None,
    recorded: Annotated[bool, Option("--recorded", help="The requests in the log.")] = False,
    rules: Annotated[Path | None, Option(metavar="FILE", help="[default: the rules file]")] = None,
    mode: Annotated[str | None, Option(help="For --rate. [default: the only one]")] = None,
    seconds: Annotated[float, Option(help="For --rate: how long tickets come.")] = 300,
    seed: Annotated[int, Option(help="For --rate.")] = 0,
    since: shared.Since = None,
    until: shared.Until = None,
    match_seconds: MatchSeconds = 600,
    encoding: shared.Encoding = None,
    style: Format = Style.table,
) -> None:
    """Run the matchmaker on a virtual clock, and sum up waits and fairness."""
    from ..core.matchmaking.summaries import Summary
    from ..ops.audits.ranges import Bounds
    from ..ops.matchmaking.simulate import Crowd, simulate

    if [tickets is not None, rate is not None, recorded].count(True) != 1:
        raise Invalid("give one of --tickets FILE, --rate N and --recorded")
    if (since or until) and not recorded:
        raise Invalid("--since and --until are for --recorded")
    since_ms, until_ms = shared.times_ms(since, until)
    times = Bounds(since_ms=since_ms, until_ms=until_ms)
    source = tickets or (times if rate is None else Crowd(rate, seconds, mode, seed))
    done = simulate(deployment, game, source, rules, match_seconds, encoding)
    show(style, done, Summary._fields, done.summary)
    if style is Style.table:
        print_section("What kept tickets waiting", [one._asdict() for one in done.blocked])
        refused = [one for one in done.decisions if one["state"] == "refused"]
        rows = [{"ticket_id": one["tickets"][0], "reason": one["reason"]} for one in refused[:20]]
        print_section(f"Refused: {len(refused):,}", rows)


@command("queues", "arena")
def queues(deployment: Deployment, game: shared.Game, style: Format = Style.table) -> None:
    """Print each queue with its demand forecast, and the servers."""
    from ..ops.matchmaking.tickets import queues

    found = queues(deployment.log, deployment.games().zoning, game)
    columns = ["mode", "region", "waiting", "arriving_per_min"]
    columns += ["seats_wanted", "seats_free", "median_wait_s", "p95_wait_s"]
    columns += ["short_role"] * any(one["short_role"] for one in found["queues"])
    title = f"{game} at {found['at']}; seats are wanted within {found['horizon_s']} s"
    show(style, found, columns, found["queues"], title)
    if style is Style.table:
        print_section("Servers", found["servers"])


@command("abort", 'arena m-17 --reason "Server crashed"', takes_id=True)
def abort(
    deployment: Deployment,
    game: shared.Game,
    match: Annotated[str, Argument(metavar="MATCH")],
    reason: shared.Reason,
    style: Format = Style.table,
) -> None:
    """Call off a match that has not ended. It frees the seats, and rates no one."""
    from ..ops.matchmaking.matches import abort

    found = abort(deployment, game, match, reason)
    show(style, found, ["match_id", "state", "reason"], [found])
    if found["state"] != "aborted":
        note("No matchmaker is running. The abort is in the log, for the next that does.")
    elif "lease ran out" in found["reason"]:
        note("A result that ended before then still counts. To keep that out too, void the match.")
