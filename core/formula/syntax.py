"""Reads SQL into sqlglot's syntax tree, and says where in the text a mistake is."""

from itertools import accumulate

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.tokens import Token

MAX_LENGTH = 5_000
MAX_NESTING = 20  # of brackets and `case`. With the next, it keeps the parser within the stack.
MAX_DEPTH = 80  # of the tree, in which each operator of a chain is one level
_DIALECT = "duckdb"
_NESTING = {TokenType.L_PAREN: 1, TokenType.CASE: 1, TokenType.R_PAREN: -1, TokenType.END: -1}
_TOO_DEEP = f"it nests over {MAX_NESTING} deep, or chains over {MAX_DEPTH} operators"


class Mistake(ValueError):
    """A fault in a formula, at the character where a part of it starts."""

    def __init__(self, where: exp.Expr | int, problem: str) -> None:
        if not isinstance(where, int):
            starts = (one.meta["start"] for one in where.walk() if "start" in one.meta)
            where = min(starts, default=0)
        super().__init__(f"at position {where + 1}, {problem}")


def syntax_of(text: str) -> exp.Expr:
    """Returns an `Ordered`: one expression, with any `asc` or `desc` after it."""
    if not text.strip() or len(text) > MAX_LENGTH:
        raise ValueError(f"a formula has 1 to {MAX_LENGTH:,} characters")
    try:
        tokens = sqlglot.tokenize(text, _DIALECT)
        for token, depth in zip(tokens, accumulate(map(_nesting, tokens)), strict=True):
            if depth > MAX_NESTING:
                raise Mistake(token.start, _TOO_DEEP)
            if token.token_type == TokenType.SEMICOLON:
                raise Mistake(token.start, "a formula is one expression, and has no ';'")
        found = sqlglot.parse_one(text, _DIALECT, into=exp.Ordered, error_message_context=len(text))
    except sqlglot.TokenError:
        opened = max(map(text.rfind, ("'", '"', "/*")))
        raise Mistake(max(opened, 0), "a quote or a comment is not closed") from None
    except sqlglot.ParseError as error:
        raise _unreadable(error) from None
    except RecursionError:
        raise Mistake(0, _TOO_DEEP) from None
    if deep := next((one for one in found.walk() if one.depth > MAX_DEPTH), None):
        raise Mistake(deep, _TOO_DEEP)
    return found


def _nesting(token: Token) -> int:
    return _NESTING.get(token.token_type, 0)


def _unreadable(error: sqlglot.ParseError) -> Mistake:
    if not error.errors:
        return Mistake(0, "this is not an expression of SQL")
    first = error.errors[0]
    near, description = first["highlight"], first["description"]
    problem = f"{near!r} does not belong here"
    if description.startswith("Required keyword"):
        problem = f"something is missing next to {near!r}"
    elif description.startswith("Expect"):
        problem = f"{description[0].lower()}{description[1:]}, next to {near!r}"
    return Mistake(len(first["start_context"]), problem)
