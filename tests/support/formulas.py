"""Seeded random formula boards, and what DuckDB makes of the same SQL."""

import re
from decimal import ROUND_HALF_UP, Decimal

import duckdb

NUMBERS = ["score", "place", "opponent_score", "margin", "players", "duration_s"]
NUMBERS += ["stats.kills", 'stats."lap time"', "stats.kills", "stats.absent"]
TEXTS = {
    "outcome": ["win", "draw", "loss"],
    "mode": ["duel", "casual"],
    "region": ["eu", "na"],
    "clan": ["Owls", "ann"],
    "tags.map": ["dust", "dust 2"],
    "tags.hero": ["=x", "ann"],
}
# The two aggregates that DuckDB lacks. Its own `last` would neither sort nor skip a null.
MACROS = """
create macro last_of(value, turn) as arg_max(value, turn);
create macro sum_highest(value, n) as list_sum(list_sort(list(value), 'desc', 'nulls last')[:n]);
create macro sum_lowest(value, n) as list_sum(list_sort(list(value), 'asc', 'nulls last')[:n]);
"""


class Formulas:
    def __init__(self, rng):
        self.rng = rng

    def board(self):
        rng, maybe = self.rng, lambda text, share=0.5: text if self.rng.random() < share else None
        groups = [*TEXTS, "tags.map || '/' || mode", "coalesce(clan, 'none')", "players"]
        keys = {
            "by": self.number(self.aggregate, 2, needs_a_leaf=True),
            "where": maybe(self.condition(self.column, 2, self.of_a_text), 0.4),
            "having": maybe(f"{self.aggregate()} {rng.choice(['>=', '<', '<>'])} 2", 0.25),
            "group_by": maybe(rng.choice(groups)),
            "ties": list({f"{self.aggregate()} {rng.choice(['asc', 'desc', ''])}" for _ in "ab"}),
            "show": {"number": self.aggregate(), "text": f"last({rng.choice([*TEXTS])}{LAST})"},
            "order": rng.choice(["ascending", "descending"]),
            "ranking": rng.choice(["standard", "dense"]),
            "of": rng.choice(["players", "players", "clans"]),
        }
        keys["ties"] = sorted(keys["ties"])[: rng.randrange(3)]
        return {key: value for key, value in keys.items() if value is not None}

    def column(self):
        return self.rng.choice(NUMBERS)

    def aggregate(self):
        rng, value = self.rng, self.number(self.column, 1, needs_a_leaf=True)
        test = self.condition(self.column, 1, self.of_a_text)
        plain = f"{rng.choice(['sum', 'sum', 'count', 'avg', 'min', 'max'])}({value})"
        return rng.choice(
            [
                plain,
                plain,
                f"{plain} filter (where {test})",
                "count(*)",
                f"count_if({test})",
                f"sum(case when {test} then 1 else 0 end)",
                f"last({value}{LAST})",
                f"sum_best({value}, {rng.randint(1, 4)})",
            ]
        )

    def number(self, leaf, depth, needs_a_leaf=False):
        rng = self.rng
        if not depth or rng.random() < 0.3:
            return leaf() if needs_a_leaf or rng.random() < 0.6 else rng.choice(["1", "3", "25e-1"])
        a, b = self.number(leaf, depth - 1, needs_a_leaf), self.number(leaf, depth - 1)
        of_a_text = self.of_a_text if leaf == self.column else None
        return rng.choice(
            [
                *(f"({a} {sign} {b})" for sign in "+-*/"),
                *(f"{name}({a}, {b})" for name in ("greatest", "least", "coalesce", "nullif")),
                *(f"{name}({a})" for name in ("abs", "floor", "ceil", "round", "- ")),
                f"sqrt(abs({a}))",
                f"case when {self.condition(leaf, depth - 1, of_a_text)} then {a} else {b} end",
                f"case when {self.condition(leaf, depth - 1, of_a_text)} then {a} end",
            ]
        )

    def condition(self, leaf, depth, of_a_text):
        rng, a, b = self.rng, leaf(), self.number(leaf, 0)
        tests = [f"{a} {rng.choice(['<', '<=', '>', '>=', '=', '<>'])} {b}", f"{a} is not null"]
        tests += [f"{a} between 1 and {b}", f"{a} not in (1, {b})", f"{a} is distinct from {b}"]
        tests += [of_a_text(), of_a_text(), of_a_text()] if of_a_text else []
        if depth and rng.random() < 0.5:
            first, second = (self.condition(leaf, depth - 1, of_a_text) for _ in "ab")
            tests = [f"({first} and {second})", f"({first} or {second})", f"(not {first})"]
        return rng.choice(tests)

    def of_a_text(self):
        name, (a, b, *_) = self.rng.choice(list(TEXTS.items()))
        tests = [f"= '{a}'", f"<> '{b}'", f"in ('{a}', '{b}')", "is null", f"< '{b}'"]
        when = self.rng.choice(
            ["1970-01-07", "1970-01-13 00:00:00.004", "1970-01-19 01:00:00+01:00"]
        )
        tests += [f"like '{a[0]}%'", f"not like '_{b[1:]}'"]
        return self.rng.choice(
            [
                *(f"{name} {one}" for one in tests),
                "has_left",
                "has_finished",
                f"ended_at > '{when}'",
            ]
        )


LAST = " /* in turn */"  # a comment for us, and the place of an argument for DuckDB


def participations_in(path):
    db = duckdb.connect(config={"threads": 1})
    db.execute("set timezone = 'UTC'")
    db.execute(
        f"set ieee_floating_point_ops = false; set error_on_division_by_zero = false; {MACROS}"
    )
    rows = "select *, file_row_number as turn from read_parquet(?, file_row_number = true)"
    db.execute(f"create table participations as {rows} where match_id is not null", [str(path)])
    return db


def by_duckdb(db, board, region="global"):
    """Each entry's season, group, rank, player and score, and what it shows."""
    best = "sum_lowest(" if board.order == "ascending" else "sum_highest("

    def sql(text):
        text = re.sub(r"\blast\(", "last_of(", text.replace(LAST, ", turn"))
        return text.replace("sum_best(", best)

    def order(value, way):
        return f"round(({sql(value)})::double, 9) {way} nulls last"

    ties = [re.fullmatch(r"(.*?) ?(asc|desc|)", one).groups() for one in board.ties]
    keys = [order(*one) for one in [(board.by, board.order.removesuffix("ending")), *ties]]
    who, group = "clan" if board.of == "clans" else "player_id", board.group_by or "''"
    rank = "dense_rank" if board.ranking == "dense" else "rank"
    rows = db.execute(
        f"""select season, ({group})::text as its_group,
                {rank}() over (partition by season, ({group})::text order by {", ".join(keys)}),
                {who}, {", ".join(map(sql, [board.by, *board.show.values()]))}
            from participations
            where {board.where or "true"} and its_group is not null and {who} is not null
                and ? in ('global', region)
            group by season, ({group})::text, {who}
            having ({sql(board.by)}) is not null and {sql(board.having or "true")}""",
        [region],
    ).fetchall()
    return sorted((*row[:4], *map(to_thousandths, row[4:])) for row in rows)


def to_thousandths(value):
    if value is None or isinstance(value, str):
        return value
    return Decimal(f"{value:.9f}").quantize(Decimal("0.001"), ROUND_HALF_UP)
