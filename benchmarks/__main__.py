"""Runs the benchmarks, each beside its baseline, and says whether each target is met."""

from importlib import import_module
from typing import Annotated

import typer

from ladderlog.cli.output import Format, Style, note, show

from .measure import Figure

SUITES = [
    "fold",
    "replay",
    "formulas",
    "repair",
    "copies",
    "growth",
    "live",
    "reports",
    "ratings",
    "tuning",
    "memory",
    "install",
    "seasons",
    "reads",
    "api",
    "history",
    "matchmaking",
    "tickets",
    "workers",
    "detection",
]


def bench(
    suites: Annotated[list[str] | None, typer.Argument(help=f"Of {', '.join(SUITES)}.")] = None,
    scale: Annotated[float, typer.Option(help="Shrinks the work. The targets are for 1.")] = 1,
    runs: Annotated[int, typer.Option(help="Each figure is the median of this many.")] = 3,
    style: Format = Style.table,
) -> None:
    if unknown := set(suites or ()) - set(SUITES):
        raise typer.BadParameter(f"there is no benchmark {min(unknown)!r}")
    rows = []
    for suite in suites or SUITES:
        for figure in import_module(f"benchmarks.{suite}").figures(scale, runs):
            beside = f", beside {figure.baseline:,.3f}" if figure.baseline else ""
            peak = f", in {figure.peak_mb:,} MB" if figure.peak_mb else ""
            note(f"{figure.work}: {figure.value:,.3f} {figure.unit}{beside}{peak}")
            rows.append(
                {k: round(v, 3) if isinstance(v, float) else v for k, v in figure._asdict().items()}
            )
    show(style, {"scale": scale, "figures": rows}, Figure._fields, rows)


if __name__ == "__main__":
    typer.run(bench)
