"""Gives history's participations the columns that formulas name."""

from collections.abc import Hashable

import numpy as np

from ..arrays import Floats, Ints
from ..formula.evaluate import Values, evaluate
from ..formula.tree import Call, Column, Constant
from ..match import OUTCOMES
from .names import CLAN, Names
from .outcomes import NO_PLACE, NO_SCORE
from .segment import Columns

IN_THOUSANDTHS = ("score", "opponent_score", "margin", "points", "rating")
_OUTCOMES = np.array([None, *OUTCOMES], object)
_KEPT_AS = {"has_left": "left", "has_finished": "finished", "rating": "shown"}


class WithFormulas(Columns):
    """The same columns, in which the tree of any formula about one row is a name too."""

    def __init__(self, plays: Columns, players: Names, labels: Names) -> None:
        kept = Columns(lambda name: plays[_KEPT_AS.get(name, name)])
        super().__init__(
            lambda name: (
                _column(name.name, kept, players, labels)
                if isinstance(name, Column)
                else kept[name]
            )
        )

    def __getitem__(self, name: Hashable) -> Values:
        if isinstance(name, Call | Constant) and name not in self:
            self[name] = evaluate(name, self.__getitem__, len(self["ended_at"]))
        return super().__getitem__(name)


def _column(name: str, plays: Columns, players: Names, labels: Names) -> Values:
    match name:
        case "outcome":
            return _OUTCOMES[plays[name]]
        case "mode" | "region":
            return labels.names(plays[name]).replace("", None).to_numpy()
        case "clan":
            return players.names(plays[name]).str.strip_prefix(CLAN).replace("", None).to_numpy()
        case "place":
            return np.where(plays[name] == NO_PLACE, np.nan, plays[name])
        case "ended_at":
            return np.datetime_as_string(plays[name].astype("M8[ms]"), timezone="UTC").astype(
                object
            )
        case "duration_s":
            return (plays["ended_at"] - plays["started_at"]) / 1000  # a missing start is NaN
        case _ if name in IN_THOUSANDTHS:
            return _as_reported(plays[name])
    return plays[name] if name.startswith("tags.") else plays[name].astype(np.float64, copy=False)


def _as_reported(thousandths: Ints) -> Floats:
    """A number whose thousandths a float cannot hold was a whole one."""
    values = np.where(thousandths == NO_SCORE, np.nan, thousandths / 1000)
    if (is_large := abs(values) > 2**53 / 1000).any():
        values[is_large] = thousandths[is_large] // 1000
    return values
