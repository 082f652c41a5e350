"""`explain`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ..core.errors import Invalid
from ..runtime.deployment import Deployment
from . import options as shared
from .app import command
from .output import Format, Style, print_section, print_table, show

if TYPE_CHECKING:
    from ..runtime.ledgers import Ledgers

_FOR_FORMULAS = "has_left", "has_finished", "opponent_score", "margin", "players", "duration_s"


@command("explain", "arena --match m-17")
def explain(
    deployment: Deployment,
    game: shared.Game,
    match: Annotated[str | None, Option(help="Every revision of this match.")] = None,
    player: Annotated[str | None, Option(help="This player's history.")] = None,
    ticket: Annotated[str | None, Option(help="Why this match, or why still waiting.")] = None,
    style: Format = Style.table,
) -> None:
    """Tell the story of a match, a player or a ticket."""
    from ..ops.matchmaking.tickets import explain_ticket

    if [match, player, ticket].count(None) != 2:
        raise Invalid("give one of --match, --player and --ticket")
    if match is not None:
        _explain_match(deployment, game, match, style)
    elif player is not None:
        _explain_player(deployment.ledgers, game, player, style)
    elif ticket is not None:
        _show_story(style, explain_ticket(deployment, game, ticket))


def _explain_match(deployment: Deployment, game: str, match_id: str, style: Style) -> None:
    from ..ops.audits.explain import OF_A_PLAYER, Revision, explain_match

    story = explain_match(deployment, game, match_id)
    columns = [name for name in Revision._fields if name not in ("id", "players")]
    if style is not Style.table:
        nobody = [dict.fromkeys(OF_A_PLAYER)]
        rows = [one._asdict() | seat for one in story.revisions for seat in one.players or nobody]
        show(style, story, [*columns, *OF_A_PLAYER], rows)
        return
    if story.making:
        _show_story(style, story.making)
        print()
    if not story.revisions:
        print("No result has been accepted. `ladderlog rejects` lists any that was not.")
        return
    in_titles = ("ended_at", "mode", "region")
    revisions = [one._asdict() for one in story.revisions]
    print_table([name for name in columns if name not in in_titles], revisions)
    for one in revisions:
        where = ", ".join(one[name] for name in in_titles if one[name])
        print_section(f"Revision {one['revision']}: {where}", one["players"])


def _explain_player(ledgers: "Ledgers", game: str, player_id: str, style: Style) -> None:
    from ..core.audit.participations import SCHEMA
    from ..ops.audits.explain import explain_player

    story = explain_player(ledgers, game, player_id)
    if style is not Style.table:
        show(style, story, [name for name in SCHEMA if name != "player_id"], story.matches)
        return
    title = f"{story.player_id} in {game}"
    print(f"{title}, banned" if story.banned else title)
    print_section("Cases", story.cases)
    print_section("Ratings", story.ratings)
    print_section("Matches (a row without one is a seed)", story.matches, *_FOR_FORMULAS)
    print_section("Cohorts", story.cohorts)
    print_section("Adjustments", story.adjustments, "player_id")


def _show_story(style: Style, story: dict[str, Any]) -> None:
    """Prints the facts about a ticket, or about how a match was made."""
    facts = [
        {"fact": name, "value": _text(value)}
        for name, value in story.items()
        if name not in ("tickets", "teams", "roles", "history") and value not in (None, [], {})
    ]
    show(style, story, ["fact", "value"], facts)
    if style is Style.table:
        players = [
            {name: _rounded(one[name]) for name in ("team", "ticket_id", "wait_s", "window")}
            | {name: _rounded(value) for name, value in member.items()}
            | ({"role": roles.get(member["player_id"])} if (roles := story["roles"]) else {})
            for one in story.get("tickets", ())
            for member in one["members"]
        ]
        print_section("Players", sorted(players, key=lambda one: one["team"]))
        print_section("History", story.get("history", []))


def _rounded(value: Any) -> Any:
    return round(value, 3) if isinstance(value, float) else value


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name}: {_text(one)}" for name, one in value.items())
    return ", ".join(map(_text, value)) if isinstance(value, list) else str(_rounded(value))
