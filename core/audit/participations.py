"""The audit trail: each player's part in each match that counts."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from ..arrays import Bools
from ..entries import VERDICTS
from ..ids import ERASED
from ..ladder.details import DETAILS
from ..ladder.names import CLAN
from ..ladder.outcomes import NO_PLACE, NO_SCORE
from ..ladder.reports import SEED, as_decimal
from ..ladder.segment import DERIVED, Columns, Segment
from ..match import OUTCOMES
from ..ratings.odds import EXPECTED
from ..ratings.row import UNCERTAINTY, VALUE
from .forecasts import scored_by_version
from .snapshot import Snapshot
from .view import View

_NUMBER = pl.Decimal(38, 3)
SCHEMA = pl.Schema(
    {
        "season": pl.String,
        "match_id": pl.String,
        "ended_at": pl.Datetime("ms", "UTC"),
        **dict.fromkeys(("mode", "region", "player_id", "team"), pl.String),
        "place": pl.Int32,
        "outcome": pl.String,
        "score": _NUMBER,
        "left": pl.Boolean,
        "rating_before": _NUMBER,
        "rating_after": _NUMBER,
        "revision": pl.Int32,  # 1 for a match's first report
        "verdict": pl.String,  # accepted, flagged, or approved on review
        "offset": pl.Int64,
        "sequence": pl.Int64,
        "clan": pl.String,
        "has_left": pl.Boolean,  # as `left`, which SQL keeps for itself
        "has_finished": pl.Boolean,
        "opponent_score": _NUMBER,
        "margin": _NUMBER,
        "players": pl.Int32,
        "duration_s": pl.Float64,
        "expected": pl.Float64,  # the outcome, as it was forecast: from 0 for a loss to 1 for a win
        "stats": pl.Map(pl.String, pl.Float64),
        "tags": pl.Map(pl.String, pl.String),
    }
)


def participations(
    view: View, wanted: Callable[[Columns], Bools] | None = None
) -> Iterator[pl.DataFrame]:
    """Yields the counted participations in match order, with ratings as boards show them.

    A seed is a row without a `match_id`. An erased player's rows stay, without the id.
    """
    yield pl.DataFrame(schema=SCHEMA)
    for segment, plays in view.plays(wanted):
        yield spelt_out(view.snapshot, segment, plays, ratings_of(view.snapshot, plays))


def spelt_out(
    snapshot: Snapshot, segment: Segment, plays: Columns, ratings: pl.DataFrame
) -> pl.DataFrame:
    """Returns some of a snapshot's plays as `SCHEMA`, given their `ratings_of`."""
    rows = segment.frame()[plays["row"]].hstack(ratings)
    rows = rows.with_columns(pl.Series(name, plays[name]) for name in DERIVED)
    return _without_erased(_named(snapshot, str(plays["season"]), rows), rows, snapshot)


def _without_erased(named: pl.DataFrame, rows: pl.DataFrame, snapshot: Snapshot) -> pl.DataFrame:
    """Hides erased players' ids. A team named after one is told apart by its side's number."""
    erased = pl.Series(snapshot.erasures, dtype=pl.String).implode()
    stand_ins = {"player_id": pl.lit(ERASED), "team": f"{ERASED} " + (rows["side"] + 1).cast(str)}
    return named.with_columns(
        pl.when(pl.col(name).is_in(erased)).then(stand_in).otherwise(name).alias(name)
        for name, stand_in in stand_ins.items()
    )


def ratings_of(snapshot: Snapshot, plays: Columns) -> pl.DataFrame:
    """Returns each play's rating before and after, in thousandths, and its expected outcome."""
    before, after = np.full((2, len(plays["row"])), NO_SCORE)
    expected = np.full(len(before), np.nan)
    for ratings in snapshot.raters:
        is_rated = ratings.rates(plays)
        rated = plays.where(is_rated)
        rows = ratings.began_with(rated)
        caution = np.zeros(len(rows))
        for settings, part in ratings.by_version(rated):
            caution[part] = settings.caution
        before[is_rated] = np.round((rows[:, VALUE] - caution * rows[:, UNCERTAINTY]) * 1000)
        after[is_rated] = rated["shown"]
        played = np.flatnonzero(is_rated & (plays["kind"] != SEED))
        for _, part, (shares, _) in scored_by_version(ratings, plays.cut(played)):
            expected[played[part]] = shares[:, EXPECTED].round(6)
    found = {"rating_before": before, "rating_after": after, "expected": expected}
    return pl.DataFrame(found, nan_to_null=True)


def _revision(snapshot: Snapshot, match_ids: pl.Series) -> pl.Expr:
    """Numbers each row's report among those of its match. Most matches have only one."""
    revised = match_ids.filter(snapshot.history.index.counts(match_ids) > 1)
    if revised.is_empty():
        return pl.lit(1)
    reports = snapshot.history.heads(revised, ["match_id", "position", "offset"])
    number = pl.int_range(1, pl.len() + 1).over("match_id")
    numbered = reports.sort("position", "offset").select("offset", number)
    return pl.col("offset").replace_strict(*numbered.get_columns(), default=1)


def _named(snapshot: Snapshot, season: str, rows: pl.DataFrame) -> pl.DataFrame:
    def number(name: str) -> pl.Expr:
        return as_decimal(pl.col(name).replace(NO_SCORE, None))

    def of_a_match(column: str) -> pl.Expr:
        return pl.when(pl.col("kind") != SEED).then(column)

    def details(kind: str) -> pl.Expr:
        none = pl.lit([], DETAILS[kind])
        pairs = pl.col(kind).fill_null(none) if kind in rows else none
        return pairs.list.to_map().alias(kind)

    outcomes = dict(enumerate(OUTCOMES, 1))
    is_approved = pl.col("offset").is_in(snapshot.approved)
    verdict = pl.col("verdict").replace_strict(dict(enumerate(VERDICTS)))
    named = rows.select(
        pl.lit(season).alias("season"),
        of_a_match("match_id"),
        "ended_at",
        snapshot.labels.names(rows["mode"]),
        snapshot.labels.names(rows["region"]).replace("", None),
        snapshot.players.names(rows["player"]).alias("player_id"),
        of_a_match("team"),
        pl.col("place").replace(NO_PLACE, None),
        pl.col("outcome").replace_strict(outcomes, default=None, return_dtype=pl.String),
        number("score"),
        "left",
        number("rating_before"),
        number("rating_after"),
        _revision(snapshot, rows["match_id"].filter(rows["head"])).alias("revision"),
        pl.when(is_approved).then(pl.lit("approved")).otherwise(verdict).alias("verdict"),
        "offset",
        "sequence",
        snapshot.players.names(rows["clan"]).str.strip_prefix(CLAN).replace("", None),
        pl.col("left").alias("has_left"),
        pl.col("finished").alias("has_finished"),
        number("opponent_score"),
        number("margin"),
        of_a_match("players"),
        as_decimal(pl.col("ended_at") - pl.col("started_at")).alias("duration_s"),
        "expected",
        *map(details, DETAILS),
    )
    return named.cast(SCHEMA)
