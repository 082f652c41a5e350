"""`replay`, `verify`, `offsets`, `changes` and `rejects`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from ..core.errors import Invalid
from ..runtime.deployment import Deployment
from . import options as shared
from .app import command
from .impact import print_impact
from .output import Format, Style, note, print_section, ranges_text, show

if TYPE_CHECKING:
    from ..ops.audits.replay import Replay


class Rows(StrEnum):
    standings = "standings"
    participations = "participations"


BoardToPrint = Annotated[str | None, Option(help="Print this board: an address, or just its name.")]
OutFile = Annotated[Path | None, Option(metavar="FILE", help="Write a .csv or .parquet file.")]


@command("replay", "arena --season 2026 --out standings.csv")
def replay(
    deployment: Deployment,
    game: shared.Game,
    season: Annotated[str | None, Option(help="Only this season, with ratings carried in.")] = None,
    from_offset: Annotated[
        str | None, Option(metavar="OFFSET", help="Count only matches first reported from here on.")
    ] = None,
    to_offset: shared.ToOffset = None,
    until: shared.Until = None,
    played_until: Annotated[
        str | None, Option(metavar="TIME", help="Count only matches that had ended by then.")
    ] = None,
    rules: Annotated[
        Path | None, Option(metavar="FILE", help="What if the rules had been these?")
    ] = None,
    board: BoardToPrint = None,
    out: OutFile = None,
    rows: Annotated[Rows, Option(help="What --out writes.")] = Rows.standings,
    style: Format = Style.table,
) -> None:
    """Recompute a ladder from the log. It touches nothing live."""
    from ..ops.audits.ranges import Bounds
    from ..ops.audits.replay import Replay, replay_range
    from ..sinks.export import check_export, export

    if out:
        check_export(out)
    elif rows is not Rows.standings:
        raise Invalid("--rows says what --out writes, so give --out too")
    bounds = Bounds(from_offset, to_offset, until_ms=shared.time_ms("--until", until))
    offsets = replay_range(deployment.ledgers, game, bounds)
    note(f"replaying ledger.{game}, offsets {offsets.start}..{offsets.stop}")
    done = Replay(deployment, game, offsets, season, rules, bounds.has_end, played_until)
    if out:
        if rows is Rows.standings:
            export(done.standings_in_parts(board), out)
        else:
            export(done.participations_in_parts(), out)
        note(f"wrote {out}")
    _show_replay(style, done, board, is_what_if=rules is not None)


def _show_replay(style: Style, done: "Replay", board: str | None, is_what_if: bool) -> None:
    columns = ["from_offset", "offset", "matches", "digest"]
    document: dict[str, Any] = {name: getattr(done, name) for name in ("game", "season", *columns)}
    of_entries: list[str] = []
    if board:
        document["board"] = done.board(board)
        entries = done.standings(board).drop("board")
        document["entries"], of_entries = entries.to_dicts(), entries.columns
    if is_what_if:
        document["impact"] = done.impact()
        document["forecasts"] = done.forecasts()
    forecasts = document.get("forecasts", {})
    scored = [{"rules": rules, **one._asdict()} for rules in forecasts for one in forecasts[rules]]
    if style is Style.csv and board:
        show(style, document, of_entries, document["entries"])
    elif style is Style.csv and scored:
        show(style, document, list(scored[0]), scored)
    else:
        show(style, document, columns)
    if style is Style.table and board:
        print_section(document["board"], document["entries"])
        if not document["entries"]:
            print(f"\nNo one is on {document['board']}.")
    if style is Style.table and is_what_if:
        print_impact(document["impact"])
        print_section("How well the ratings foretold the matches", scored)


Repair = Annotated[bool, Option("--repair", help="Refill the store if it differs.")]


@command("verify", "arena")
def verify(
    deployment: Deployment, game: shared.Game, repair: Repair = False, style: Format = Style.table
) -> None:
    """Compare the store with a fresh replay. Exits with 1 if they differ."""
    from ..ops.audits.verify import verify

    done = verify(deployment, game, repair)
    if style is Style.csv:
        show(style, done, ["board", "player_id", "problem"], done.differences)
    else:
        show(style, done, ["ok", "offset", "digest", "matches_recomputed"])
    if style is Style.table:
        print_section("Repaired", done.repaired)
        print_section("Differences", done.differences)
    if not done.ok:
        advice = "" if repair else "; --repair refills the store"
        note(f"ladderlog: {len(done.differences):,} difference(s){advice}")
        raise Exit(1)


@command("offsets", "arena")
def offsets(deployment: Deployment, game: shared.Game, style: Format = Style.table) -> None:
    """List each season's range in the ledger and in results."""
    from ..core.audit.ranges import SeasonRange
    from ..ops.audits.replay import offsets

    seasons = offsets(deployment.ledgers, game)
    rows = [one._asdict() | {"results": ranges_text(one.results)} for one in seasons]
    show(style, {"seasons": seasons}, SeasonRange._fields, rows)


@command("changes", "arena")
def changes(deployment: Deployment, game: shared.Game, style: Format = Style.table) -> None:
    """List what operators have appended to a ledger, each with the offset that reverts it."""
    from ..ops.audits.changes import changes

    rows = changes(deployment.ledgers, game)
    show(
        style,
        {"changes": rows},
        ["offset", "recorded_at", "what", "actor", "reason", "reverted"],
        rows,
    )


@command("rejects", "-n 50")
def rejects(deployment: Deployment, n: shared.Count = 20, style: Format = Style.table) -> None:
    """List the latest records that could not be used, and why."""
    from ..ops.audits.rejects import Reject, rejects

    rows = rejects(deployment.log, n)
    show(style, {"rejects": rows}, Reject._fields, rows)
