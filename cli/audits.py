"""`replay`, `verify`, `explain`, `offsets`, `changes` and `rejects`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from ..core.errors import Invalid
from ..flows.deployment import Deployment
from . import options as shared
from .app import command
from .corrections import ranges_text
from .impact import print_impact
from .matchmaking import show_story
from .output import Format, Style, note, print_section, show

if TYPE_CHECKING:
    from ..ops.replay import Replay


class Rows(StrEnum):
    standings = "standings"
    participations = "participations"


@command("replay")
def replay(
    deployment: Deployment,
    game: shared.Game,
    season: Annotated[str | None, Option(help="Only this season, with ratings carried in.")] = None,
    from_offset: Annotated[
        int | None, Option(help="Count only matches first reported from here on.")
    ] = None,
    to_offset: shared.ToOffset = None,
    until: shared.Until = None,
    rules: Annotated[
        Path | None, Option(metavar="FILE", help="What if the rules had been these?")
    ] = None,
    board: Annotated[
        str | None, Option(help="Print this board: an address, or just its name.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write a .csv or .parquet file.")
    ] = None,
    rows: Annotated[Rows, Option(help="What --out writes.")] = Rows.standings,
    style: Format = Style.table,
) -> None:
    """Recompute a ladder from the log. It touches nothing live."""
    from ..ops.ranges import Bounds
    from ..ops.replay import Replay, replay_range
    from ..sinks.export import check_export, export

    if out:
        check_export(out)
    elif rows is not Rows.standings:
        raise Invalid("--rows says what --out writes, so give --out too")
    bounds = Bounds(from_offset, to_offset, None, shared.time_ms("--until", until))
    offsets = replay_range(deployment, game, bounds)
    note(f"replaying ledger.{game}, offsets {offsets.start}..{offsets.stop}")
    done = Replay(deployment, game, offsets, season, rules)
    if out:
        is_standings = rows is Rows.standings
        export(
            done.standings_in_parts(board) if is_standings else done.participations_in_parts(), out
        )
        note(f"wrote {out}")
    _show_replay(style, done, board, is_what_if=rules is not None)


def _show_replay(style: Style, done: "Replay", board: str | None, is_what_if: bool) -> None:
    columns = ["from_offset", "offset", "matches", "digest"]
    document: dict[str, Any] = {name: getattr(done, name) for name in ("game", "season", *columns)}
    if board:
        document |= {
            "board": done.board(board),
            "entries": done.standings(board).drop("board").to_dicts(),
        }
    if is_what_if:
        document |= {"impact": done.impact(), "forecasts": done.forecasts()}
    scored = [
        {"rules": k, **one._asdict()} for k, v in document.get("forecasts", {}).items() for one in v
    ]
    if style is Style.csv and scored and not board:
        return show(style, document, list(scored[0]), scored)
    if style is Style.csv and board:
        return show(style, document, ["rank", "player_id", "score"], document["entries"])
    show(style, document, columns)
    if style is Style.table:
        print_section(document.get("board", ""), document.get("entries"))
        if is_what_if:
            print_impact(document["impact"])
            print_section("How well the ratings foretold the matches", scored)
    return None


@command("verify")
def verify(
    deployment: Deployment,
    game: shared.Game,
    repair: Annotated[bool, Option("--repair", help="Refill the store if it differs.")] = False,
    style: Format = Style.table,
) -> None:
    """Compare the store with a fresh replay. Exits with 1 if they differ."""
    from ..ops.verify import verify

    done = verify(deployment, game, repair)
    if style is Style.csv:
        show(style, done, ["board", "player_id", "problem"], done.differences)
    else:
        show(style, done, ["ok", "offset", "digest", "matches_recomputed"])
    if style is Style.table:
        print_section("Repaired", done.repaired)
        print_section("Differences", done.differences)
    if not done.ok:
        note(
            f"ladderlog: {len(done.differences):,} difference(s)"
            + "; --repair refills the store" * (not repair)
        )
        raise Exit(1)


@command("explain")
def explain(
    deployment: Deployment,
    game: shared.Game,
    match: Annotated[str | None, Option(help="Every revision of this match.")] = None,
    player: Annotated[str | None, Option(help="This player's history.")] = None,
    ticket: Annotated[str | None, Option(help="Why this match, or why still waiting.")] = None,
    style: Format = Style.table,
) -> None:
    """Tell the story of a match, a player or a ticket."""
    if [match, player, ticket].count(None) != 2:
        raise Invalid("give one of --match, --player and --ticket")
    if match is not None:
        _explain_match(deployment, game, match, style)
    elif player is not None:
        _explain_player(deployment, game, player, style)
    elif ticket is not None:
        from ..ops.tickets import explain_ticket

        show_story(style, explain_ticket(deployment, game, ticket))


def _explain_match(deployment: Deployment, game: str, match_id: str, style: Style) -> None:
    from ..ops.explain import OF_A_PLAYER, Revision, explain_match

    story, columns = explain_match(deployment, game, match_id), Revision._fields[:-1]
    revisions = story.revisions
    if story.making and style is Style.table:
        show_story(style, story.making)
        print()
    if style is not Style.table:
        nobody = [dict.fromkeys(OF_A_PLAYER)]
        rows = [one._asdict() | seat for one in revisions for seat in one.players or nobody]
        return show(style, story, [*columns, *OF_A_PLAYER], rows)
    if not revisions:
        return print("No result has been accepted. `ladderlog rejects` lists any that was not.")
    show(style, None, columns[:9], revisions)
    for one in revisions:
        where = ", ".join(filter(None, [one.ended_at, one.mode, one.region]))
        print_section(f"Revision {one.revision}: {where}", one.players)
    return None


def _explain_player(deployment: Deployment, game: str, player_id: str, style: Style) -> None:
    from ..core.audit.participations import SCHEMA
    from ..ops.explain import explain_player

    story = explain_player(deployment, game, player_id)
    if style is not Style.table:
        return show(style, story, [name for name in SCHEMA if name != "player_id"], story.matches)
    print(f"{story.player_id} in {game}" + ", banned" * story.banned)
    print_section("Cases", story.cases)
    print_section("Ratings", story.ratings)
    print_section("Matches (a row without one is a seed)", story.matches)
    return print_section("Adjustments", story.adjustments, "player_id")


@command("offsets")
def offsets(deployment: Deployment, game: shared.Game, style: Format = Style.table) -> None:
    """List each season's range in the ledger and in results."""
    from ..core.audit.ranges import SeasonRange
    from ..ops.replay import offsets

    seasons = offsets(deployment, game)
    rows = [one._asdict() | {"results": ranges_text(one.results)} for one in seasons]
    show(style, {"seasons": seasons}, SeasonRange._fields, rows)


@command("changes")
def changes(deployment: Deployment, game: shared.Game, style: Format = Style.table) -> None:
    """List a ledger's imports, backfills, seeds, adjustments, rules and reverts."""
    from ..ops.revert import Change, changes

    rows = changes(deployment, game)
    show(style, {"changes": rows}, Change._fields, rows)


@command("rejects")
def rejects(
    deployment: Deployment,
    n: Annotated[int, Option("-n", min=1, help="How many.")] = 20,
    style: Format = Style.table,
) -> None:
    """List the latest records that could not be used, and why."""
    from ..ops.redrive import Reject, rejects

    rows = rejects(deployment, n)
    show(style, {"rejects": rows}, Reject._fields, rows)
