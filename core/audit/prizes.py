"""What each player wins by a board, and so what they are owed when it changes."""

from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import polars as pl

from ..ids import shown_id
from .impact import moves_between

CENT = Decimal("0.01")


def differences(
    before: pl.DataFrame, after: pl.DataFrame, prizes: Mapping[int, Decimal] | None
) -> list[dict[str, Any]]:
    """Returns those whose rank, score or prize differs between two tables, best first."""
    if prizes is not None:
        before, after = (one.with_columns(prize=_winnings(one, prizes)) for one in (before, after))
    order = [*({"group"} & {*after.columns}), "rank_after", "rank_before", "player_id"]
    players = moves_between(before, after).sort(order, nulls_last=True).to_dicts()
    for one in players:
        one["player_id"] = shown_id(one["player_id"])
        if prizes is not None:
            one |= {name: one[name] or Decimal(0) for name in ("prize_before", "prize_after")}
            one["owed"] = one["prize_after"] - one["prize_before"]
    return players


def _winnings(table: pl.DataFrame, prizes: Mapping[int, Decimal]) -> pl.Series:
    """Players who share a rank split the prizes of the places that they take up, in each group."""
    groups = table["group"] if "group" in table else [None] * len(table)
    tied, taken, shares = Counter(zip(groups, table["rank"], strict=True)), Counter[Any](), {}
    for (group, rank), players in tied.items():
        places = range(taken[group] + 1, taken[group] + players + 1)
        pool = sum((prizes.get(place, Decimal(0)) for place in places), Decimal(0))
        shares[group, rank] = (pool / players).quantize(CENT) if players > 1 else pool
        taken[group] += players
    return pl.Series(
        [shares[one] for one in zip(groups, table["rank"], strict=True)], dtype=pl.Decimal(38, 6)
    )
