"""`tune` and `predict`."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import tomlkit
from typer import Argument, Option

from ..runtime.deployment import Deployment
from . import options as shared
from .app import command, command_line
from .output import Format, Style, print_section, show

if TYPE_CHECKING:
    from ..core.tuning.tuning import Tuned

Mode = Annotated[str | None, Option(help="[default: the only one with ratings]")]


@command("tune", "arena --out tuned.toml")
def tune(
    deployment: Deployment,
    game: shared.Game,
    mode: Mode = None,
    test_from: Annotated[
        str | None, Option(metavar="TIME", help="Search before it. [default: the last fifth]")
    ] = None,
    out: Annotated[Path | None, Option(metavar="RULES", help="Write a rules file.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the curves.")] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="Of the search.")] = 0,
    style: Format = Style.table,
) -> None:
    """Find the rating settings that forecast a game's matches best."""
    from ..ops.ratings.tune import tune

    done = tune(deployment, game, mode, shared.time_ms("--test-from", test_from), seed, out, plot)
    rows = [
        its._asdict() | {"rules": name, "system": its.rating["system"]}
        for name, its in (("current", done.current), ("best", done.best))
    ]
    for row in rows:
        for name in ("log_loss_interval", "accuracy_interval"):
            row[name] = row[name] and " to ".join(f"{one:.4f}" for one in row[name])
    columns = ["rules", "system", "log_loss", "log_loss_interval", "accuracy", "accuracy_interval"]
    searched = (
        f"{'a sample, the first' if done.is_sample else 'the first'} {done.searched_matches:,}"
    )
    tested = f"the {done.tested_matches:,} from {done.tested_from}"
    show(style, done, columns, rows, f"Searched on {searched} matches, and tested on {tested}.")
    if style is Style.table:
        _advise(done, game, out)


def _advise(done: "Tuned", game: str, out: Path | None) -> None:
    print_section("Calibration of the best", done.best.calibration)
    (rating := tomlkit.inline_table()).update(done.best.rating)
    print(f"\nrating = {rating.as_string()}\nnew_season.pull = {done.best.pull}\n")
    print(
        "The best gains {:.4f} in log-loss ({:.4f} to {:.4f}).".format(
            done.gain, *done.gain_interval
        )
    )
    if done.recommended == "current":
        print("That is no clear gain, so keep the current rules." + f" {out} has them." * bool(out))
    elif out:
        words = "rules", "apply", game, "--from", "start", "--reason", "Tuned", "--dry-run"
        print(f"Wrote {out}. Put it in the place of the rules file, and preview it:\n")
        print(command_line(*words))
    else:
        print("That is a clear gain. Give --out to write a rules file with it.")


@command("predict", "arena ann vs bob")
def predict(
    deployment: Deployment,
    game: shared.Game,
    words: Annotated[list[str], Argument(metavar="PLAYER... vs PLAYER...")],
    mode: Mode = None,
    sides: Annotated[list[str] | None, Option("--side", help="Of each team, in turn.")] = None,
    style: Format = Style.table,
) -> None:
    """Print each team's chance to win."""
    from ..ops.ratings.predict import Odds, predict

    teams = [list(run) for is_between, run in groupby(words, "vs".__eq__) if not is_between]
    done = predict(deployment.ledgers.current(game), teams, mode, sides or ())
    show(style, done, Odds._fields, done.teams)
