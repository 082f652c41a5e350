"""Computes a formula over arrays.

Numbers and conditions are floats, in which NaN is null. Texts are objects, in which None is. Each
function here is exact or correctly rounded, so a value is the same on any machine and in an array
of any length. That rules out logarithms and powers, and Polars, which divides by a constant by
multiplying.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..arrays import Bools, Floats
from .decimals import rounded
from .tree import Aggregate, Call, Column, Constant, Node

Values = NDArray[Any]
Lookup = Callable[[Column | Aggregate], Values]


def evaluate(node: Node, look_up: Lookup, rows: int) -> Values:
    """Returns a formula's value in each row, given those of its columns or its aggregates."""
    match node:
        case Constant(value, "text"):
            return np.full(rows, value, object)
        case Constant(value):
            return np.full(rows, np.nan if value is None else value, np.float64)
        case Call(function, arguments):
            values = [evaluate(one, look_up, rows) for one in arguments]
            with np.errstate(all="ignore"):
                return _FUNCTIONS[function](*values)
    return look_up(node)


def is_null(values: Values) -> Bools:
    return np.equal(values, np.array(None)) if values.dtype == object else np.isnan(values)


def _nulled(values: Values, where: Bools) -> Values:
    return np.where(where, np.array(None if values.dtype == object else np.nan), values)


def _compare(test: Callable[[Any, Any], Any], left: Values, right: Values) -> Floats:
    """Numbers are compared as decimals, so that 0.1 + 0.2 equals 0.3."""
    has_null = is_null(left) | is_null(right)
    if left.dtype == object:
        return _nulled(test(np.where(has_null, "", left), np.where(has_null, "", right)), has_null)
    return _nulled(test(rounded(left), rounded(right)), has_null)


_equal = partial(_compare, operator.eq)


def _and(left: Floats, right: Floats) -> Floats:
    return np.where((left == 0) | (right == 0), 0.0, left * right)


def _or(left: Floats, right: Floats) -> Floats:
    return np.where((left == 1) | (right == 1), 1.0, left + right)


def _is(left: Values, right: Values) -> Floats:
    return 1.0 * ((_equal(left, right) == 1) | (is_null(left) & is_null(right)))


def _between(value: Values, low: Values, high: Values) -> Floats:
    return _and(_compare(operator.ge, value, low), _compare(operator.le, value, high))


def _case(*parts: Values) -> Values:
    tests, values = [test == 1 for test in parts[:-1:2]], parts[1::2]
    nothing = _nulled(values[0], np.ones(len(values[0]), np.bool_))
    return np.select(tests, values, parts[-1] if len(parts) % 2 else nothing)


def _coalesce(*parts: Values) -> Values:
    return reduce(lambda first, second: np.where(is_null(first), second, first), parts)


def _join(left: Values, right: Values) -> Values:
    has_null = is_null(left) | is_null(right)
    return _nulled(np.where(has_null, "", left) + np.where(has_null, "", right), has_null)


def _like(texts: Values, patterns: Values) -> Floats:
    """Polars' regular expressions take linear time, whatever the pattern."""
    wildcards, pattern = {"%": ".*", "_": "."}, patterns[0] if len(patterns) else ""
    regex = "".join(wildcards.get(char) or pl.escape_regex(char) for char in pattern)
    found = as_series(texts).str.contains(f"^{regex}$")
    return found.cast(pl.Float64).fill_null(np.nan).to_numpy()


def as_series(values: Values) -> pl.Series:
    if values.dtype == object:
        return pl.Series(values.tolist(), dtype=pl.String)
    return pl.Series(values, nan_to_null=True)


_FUNCTIONS: dict[str, Callable[..., Values]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": lambda left, right: _nulled(left / right, abs(right) < 5e-10),  # zero, to nine decimals
    "%": lambda left, right: np.fmod(rounded(left), rounded(right)),
    "negative": np.negative,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "floor": lambda values: np.floor(rounded(values)),
    "ceil": lambda values: np.ceil(rounded(values)),
    "round": lambda values, decimals: rounded(values, int(decimals.max(initial=0))),
    "greatest": lambda *parts: reduce(np.fmax, parts),
    "least": lambda *parts: reduce(np.fmin, parts),
    "||": _join,
    "like": _like,
    "and": _and,
    "or": _or,
    "not": lambda values: 1 - values,
    "=": _equal,
    "<>": partial(_compare, operator.ne),
    "<": partial(_compare, operator.lt),
    "<=": partial(_compare, operator.le),
    ">": partial(_compare, operator.gt),
    ">=": partial(_compare, operator.ge),
    "is": _is,
    "is not": lambda left, right: 1 - _is(left, right),
    "between": _between,
    "in": lambda value, *listed: reduce(_or, (_equal(value, one) for one in listed)),
    "case": _case,
    "coalesce": _coalesce,
    "nullif": lambda left, right: _nulled(left, _equal(left, right) == 1),
}
