"""Turns SQL into a formula's tree. It takes only what it knows, and checks each part's type."""

from dataclasses import replace
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, Literal

from sqlglot import exp

from ..errors import Invalid
from ..ids import clean_id
from ..times import parse_time, to_datetime
from .syntax import Mistake, syntax_of
from .tree import COLUMNS, FAMILIES, TRUE, Aggregate, Call, Column, Constant, Node, Type

# Whether it is of one participation, of all of a player's, or of a record that is yet to be mapped.
# A record's columns are its paths, and each takes the type that its place in the formula asks for.
Level = Literal["row", "aggregate", "record"]

MAX_BEST = 1000
_NULL = Constant(None, "null")
_OUTCOMES = ("win", "draw", "loss")
_WORDS = {"number": "a number", "text": "text", "boolean": "a condition"}
_SPELT_OUT = {"games": "count(*)", "wins": "count_if(outcome = 'win')"}
_KNOWN = (
    "sum, count, count_if, avg, min, max, last, sum_best, greatest, least, coalesce, nullif, if, "
    "abs, round, floor, ceil and sqrt"
)
# Each function, the type of its arguments (None for any one type), and that of its value.
_CALLS: dict[type[exp.Expr], tuple[str, Type | None, Type | None]] = {
    exp.Add: ("+", "number", "number"),
    exp.Sub: ("-", "number", "number"),
    exp.Mul: ("*", "number", "number"),
    exp.Div: ("/", "number", "number"),
    exp.Mod: ("%", "number", "number"),
    exp.Neg: ("negative", "number", "number"),
    exp.Abs: ("abs", "number", "number"),
    exp.Floor: ("floor", "number", "number"),
    exp.Ceil: ("ceil", "number", "number"),
    exp.Sqrt: ("sqrt", "number", "number"),
    exp.Greatest: ("greatest", "number", "number"),
    exp.Least: ("least", "number", "number"),
    exp.DPipe: ("||", "text", "text"),
    exp.And: ("and", "boolean", "boolean"),
    exp.Or: ("or", "boolean", "boolean"),
    exp.Not: ("not", "boolean", "boolean"),
    exp.EQ: ("=", None, "boolean"),
    exp.NEQ: ("<>", None, "boolean"),
    exp.LT: ("<", None, "boolean"),
    exp.LTE: ("<=", None, "boolean"),
    exp.GT: (">", None, "boolean"),
    exp.GTE: (">=", None, "boolean"),
    exp.Is: ("is", None, "boolean"),
    exp.NullSafeEQ: ("is", None, "boolean"),
    exp.NullSafeNEQ: ("is not", None, "boolean"),
    exp.Between: ("between", None, "boolean"),
    exp.In: ("in", None, "boolean"),
    exp.Coalesce: ("coalesce", None, None),
    exp.Nullif: ("nullif", None, None),
}
_AGGREGATES = (exp.Sum, exp.Count, exp.CountIf, exp.Avg, exp.Min, exp.Max, exp.Last)
_OPERANDS = ("this", "expression", "expressions", "low", "high")
# What sqlglot notes of a dialect's habits. Any other part of a node changes its meaning.
_HABITS = ("typed", "safe", "big_int", "ignore_nulls")


@lru_cache(4096)
def parse(text: str, level: Level, wanted: Type | None = None) -> Node:
    """Returns a formula's tree. Raises `ValueError`, with the position of the mistake."""
    ordered = syntax_of(text)
    if ordered.args.get("desc") is not None:
        raise Mistake(len(text.rstrip()) - 1, "asc and desc belong in ties")
    _require_only(ordered)
    return _typed(ordered.this, level, wanted)


@lru_cache(4096)
def parse_tie(text: str) -> tuple[Node, bool]:
    """Returns a tie rule's tree, and whether it is descending."""
    ordered = syntax_of(text)
    _require_only(ordered, "desc")
    return _typed(ordered.this, "aggregate", "number"), bool(ordered.args.get("desc"))


def _typed(sql: exp.Expr, level: Level, wanted: Type | None) -> Node:
    node = _node(sql, level)
    if node.type == "null":
        return replace(node, type=wanted or "null")
    if wanted and node.type != wanted:
        raise Mistake(sql, f"this is {_WORDS[node.type]}, where {_WORDS[wanted]} is needed")
    return node


def _alike(
    parts: list[exp.Expr], level: Level, wanted: Type | None = None, otherwise: Type = "number"
) -> list[Node]:
    """Returns parts that must all be of one type: that of the first which has one."""
    nodes = []
    for part in parts:
        nodes.append(node := _typed(part, level, wanted))
        wanted = wanted if node.type == "null" else node.type
    return [replace(one, type=wanted or otherwise) if one.type == "null" else one for one in nodes]


def _node(sql: exp.Expr, level: Level) -> Node:
    match sql:
        case exp.Paren():
            return _node(sql.this, level)
        case exp.Null():
            return _NULL
        case exp.Boolean():
            return Constant(float(sql.this), "boolean")
        case exp.Literal():
            return _constant(sql)
        case exp.Column() | exp.Bracket():
            return _column(sql, level)
        case exp.Filter():
            _require_only(sql)
            return _aggregate(sql.this, level, _typed(sql.expression.this, "row", "boolean"))
        case exp.Case() | exp.If():
            return _case(sql, level)
        case exp.Round():
            _require_only(sql, "decimals")
            decimals = _whole(sql.args.get("decimals") or exp.Literal.number(0), 0, 9)
            arguments = _typed(sql.this, level, "number"), Constant(decimals, "number")
            return Call("round", arguments, "number")
        case exp.Like():
            return _like(sql, level)
        case exp.Cast():
            return _cast(sql, level)
        case _ if _is_aggregate(sql):
            return _aggregate(sql, level, None)
    return _call(sql, level)


def _constant(sql: exp.Literal) -> Constant:
    if sql.is_string:
        if any(char < " " for char in sql.this):
            raise Mistake(sql, "this text holds a control character")
        return Constant(sql.this, "text")
    try:
        return Constant(float(sql.this), "number")
    except ValueError:
        raise Mistake(sql, f"{sql.this!r} is not a number") from None


def _column(sql: exp.Column | exp.Bracket, level: Level) -> Column:
    if isinstance(sql, exp.Column):
        steps = [one.name if isinstance(one, exp.Identifier) else "" for one in sql.parts]
    else:
        keys = [one.name if one.is_string else "" for one in sql.expressions]
        steps = [sql.this.sql(), *keys]
    first, name = steps[0].lower(), ".".join(steps)
    if level == "record" and all(steps):
        return Column(name, "null")
    if len(steps) == 2 and first in FAMILIES and clean_id(steps[1]):
        column = Column(f"{first}.{clean_id(steps[1])}", FAMILIES[first])
    elif len(steps) == 1 and first in COLUMNS:
        column = Column(first, COLUMNS[first])
    else:
        guess = next(iter(get_close_matches(name, COLUMNS, 1)), f"stats.{steps[-1] or 'NAME'}")
        guess = _SPELT_OUT.get(name, guess)
        advice = "Text goes in single quotes" if sql.this.args.get("quoted") else f"Is it {guess}?"
        raise Mistake(sql, f"there is no column {name!r}. {advice}")
    if level == "aggregate":
        raise Mistake(sql, f"{name} needs an aggregate around it, such as sum, max or last")
    return column


def _is_aggregate(sql: exp.Expr) -> bool:
    return type(sql) in _AGGREGATES or _function_name(sql) == "sum_best"


def _aggregate(sql: exp.Expr, level: Level, where: Node | None) -> Node:
    name = _function_name(sql)
    if not _is_aggregate(sql):
        raise _unknown(sql)
    if level != "aggregate":
        raise Mistake(sql, f"{name} is an aggregate, and this is about one match of a player")
    _require_only(sql)
    value, *more = (sql.expressions if name == "sum_best" else _operands(sql)) or [exp.Star()]
    if len(more) != (name == "sum_best"):
        raise Mistake(sql, f"{name} takes one value" + " and a count" * (name == "sum_best"))
    match name:
        case "count" if isinstance(value, exp.Star) and not any(value.args.values()):
            return Aggregate("count", TRUE, where)
        case "count" | "last":
            return Aggregate(name, _alike([value], "row")[0], where)
        case "count_if":
            return Aggregate("sum", _typed(value, "row", "boolean"), where)
        case "min" | "max":
            return Aggregate(name, _typed(value, "row", "number"), where)
    (number,) = _alike([value], "row")
    if number.type == "text":  # a condition counts as 1 or 0
        raise Mistake(value, "this is text, where a number is needed")
    if name == "sum_best":
        return Aggregate(name, number, where, n=_whole(more[0], 1, MAX_BEST))
    total, count = Aggregate("sum", number, where), Aggregate("count", number, where)
    return total if name == "sum" else Call("/", (total, count), "number")


def _case(sql: exp.Case | exp.If, level: Level) -> Call:
    """Returns a call with each condition and its value in turn, and then any `else`."""
    is_case = isinstance(sql, exp.Case)
    branches, subject = (sql.args["ifs"], sql.this) if is_case else ([sql], None)
    otherwise = sql.args.get("default" if is_case else "false")
    values = _alike([*(one.args["true"] for one in branches), otherwise or exp.Null()], level)
    tests = (
        _comparison("=", [subject, one.this], level)
        if subject
        else _typed(one.this, level, "boolean")
        for one in branches
    )
    pairs = [part for pair in zip(tests, values, strict=False) for part in pair]
    return Call("case", (*pairs, values[-1]), values[0].type)


def _like(sql: exp.Like, level: Level) -> Call:
    _require_only(sql, "negate")
    if not sql.expression.is_string:
        raise Mistake(sql.expression, "the pattern of like is a text in quotes")
    like = Call("like", tuple(_alike(_operands(sql), level, "text")), "boolean")
    return Call("not", (like,), "boolean") if sql.args.get("negate") else like


def _cast(sql: exp.Cast, level: Level) -> Call:
    """Takes only casts that change no value, since databases differ in how they round."""
    _require_only(sql, "to")
    (node,) = _alike([sql.this], level)
    is_exact = node.type == "boolean" and sql.to.is_type(*exp.DataType.INTEGER_TYPES)
    if node.type == "text" or not (is_exact or sql.to.is_type("double", "float")):
        raise Mistake(sql, "cast makes a double, or an int of a condition. Use round or floor")
    return Call("coalesce", (node,), "number")


def _call(sql: exp.Expr, level: Level) -> Node:
    if type(sql) not in _CALLS:
        raise _unknown(sql)
    _require_only(sql, "negate")
    function, takes, gives = _CALLS[type(sql)]
    if gives == "boolean" and takes is None:
        call = _comparison(function, _operands(sql), level)
    else:
        arguments = _alike(_operands(sql), level, takes)
        call = Call(function, tuple(arguments), gives or arguments[0].type)
    return Call("not", (call,), "boolean") if sql.args.get("negate") else call


def _comparison(function: str, parts: list[exp.Expr], level: Level) -> Call:
    is_a_records = level == "record"
    as_text = is_a_records and function in ("=", "<>", "is", "is not", "in")
    arguments = _alike(parts, level, otherwise="text" if as_text else "number")
    if len(parts) < 2:
        raise Mistake(parts[0], "it is compared with nothing")
    if is_a_records:
        return Call(function, tuple(arguments), "boolean")
    if Column("outcome", "text") in arguments:
        for part in parts:
            if part.is_string and part.name not in _OUTCOMES:
                raise Mistake(part, "an outcome is 'win', 'draw' or 'loss'")
    if Column("ended_at", "text") in arguments:
        pairs = zip(parts, arguments, strict=True)
        arguments = [_time(part) if part.is_string else node for part, node in pairs]
    return Call(function, tuple(arguments), "boolean")


def _time(sql: exp.Expr) -> Constant:
    """Spells a time as `ended_at` does."""
    try:
        time = to_datetime(parse_time("it", sql.name))
    except (Invalid, OverflowError):
        raise Mistake(sql, "a time is written as '2026-03-14' or '2026-03-14T18:00Z'") from None
    return Constant(time.isoformat(timespec="milliseconds").replace("+00:00", "Z"), "text")


def _whole(sql: exp.Expr, least: int, most: int) -> int:
    if not (isinstance(sql, exp.Literal) and sql.is_int and least <= int(sql.this) <= most):
        raise Mistake(sql, f"a whole number from {least} to {most:,} is needed")
    return int(sql.this)


def _operands(sql: exp.Expr) -> list[exp.Expr]:
    parts: list[Any] = [sql.args.get(name) or [] for name in _OPERANDS]
    return [one for part in parts for one in (part if isinstance(part, list) else [part])]


def _require_only(sql: exp.Expr, *more: str) -> None:
    for name, part in sql.args.items():
        if part and name not in (*_OPERANDS, *_HABITS, *more):
            where = part if isinstance(part, exp.Expr) else sql
            raise Mistake(where, f"a formula has no use for this part of {_quoted(sql)}")


def _function_name(sql: exp.Expr) -> str | None:
    if isinstance(sql, exp.Anonymous):
        return sql.name.lower()
    return sql.sql_name().lower() if isinstance(sql, exp.Func) else None


def _unknown(sql: exp.Expr) -> Mistake:
    advice = f". Its functions are {_KNOWN}" if isinstance(sql, exp.Func) else ""
    return Mistake(sql, f"a formula cannot have {_quoted(sql)}{advice}")


def _quoted(sql: exp.Expr) -> str:
    return repr(sql.sql(normalize_functions="lower")[:60])
