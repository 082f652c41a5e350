"""Finds what keeps a ticket from a match: too few like it, a role, a side or a rule."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Bools
from .pool import Pool
from .queue import Queue
from .scratch import STEPS, Effort
from .shapes import Stage

_OVERLAP = "have a band that overlaps this one"
_EFFORT = Effort(steps=3 * STEPS, budget=50_000, is_thorough=True)


class Blocker(NamedTuple):
    name: str  # the same for every ticket that it blocks
    reason: str
    gap: float | None = None  # in rating, if the bands have yet to close one


def blocker(queue: Queue, pool: Pool, slot: int, now_ms: int) -> Blocker | None:
    """Applies one condition after another, and returns the first that leaves no match."""
    stage, others = queue.policy.shapes.allowed_after(pool.wait_s[slot]), queue.is_ready(now_ms)
    needed, gap = stage.least[0], np.maximum(pool.low - pool.high[slot], pool.low[slot] - pool.high)
    for name, text, condition in _conditions(queue, pool, slot, gap):
        if (found := pool.size[others & condition].sum()) < needed:
            gaps = np.sort(np.repeat(gap[others], pool.size[others])) if text == _OVERLAP else None
            reason = f"{needed} players are needed, and only {found} {text}"
            return Blocker(name, reason, None if gaps is None else float(gaps[needed - 1]))
        others &= condition
    return _short_need(queue, pool, others, stage) or _by_search(queue, pool, slot, others, stage)


def _conditions(
    queue: Queue, pool: Pool, slot: int, gap: np.ndarray
) -> Iterator[tuple[str, str, Bools]]:
    policy, mixes, region = queue.policy, queue.mixes(pool.wait_s), queue["region"]
    if (after_s := policy.rules.merge_regions_after_s) is None:
        merges = (queue["reach"] & queue["reach"][slot] != 0) & (region != 0) & (region[slot] != 0)
    else:
        merges = np.minimum(pool.wait_s, pool.wait_s[slot]) >= after_s
    yield (
        "too few players",
        "are waiting in this mode and region",
        merges | (region == region[slot]),
    )
    may_mix = (pool.size == pool.size[slot]) | (mixes & mixes[slot])
    yield "party sizes", "are in parties that this one may meet", may_mix
    yield "pings", "can reach the same server", pool.reach & pool.reach[slot] != 0
    pairs = np.stack([pool.clashes >> 32, pool.clashes & (2**32 - 1)], axis=1)
    may_meet = np.ones(len(gap), np.bool_)
    may_meet[pairs[(pairs == slot).any(axis=1)]] = False
    may_meet[slot] = True
    yield "blocks and rematches", "are neither blocked nor a last opponent", may_meet
    apart = abs(pool.rating - pool.rating[slot]) - pool.doubt - pool.doubt[slot]
    yield "ratings", f"are within the cap of {policy.cap:g}", apart <= policy.cap
    yield "ratings", _OVERLAP, gap <= 0


def _short_need(queue: Queue, pool: Pool, others: Bools, stage: Stage) -> Blocker | None:
    compiled = queue.policy.compiled
    for at, need in enumerate(compiled.needs, 1):
        found = int(pool.values[pool.first[others] + compiled.conditions.needs_at + at].sum())
        if found < (needed := stage.least[at]):
            reason = f"{need.name} needs {needed}, and only {found} of those near can take it"
            return Blocker(need.name, reason)
    return None


def _by_search(queue: Queue, pool: Pool, slot: int, others: Bools, stage: Stage) -> Blocker | None:
    """Searches around the ticket with no rule, and then with one more each time."""
    policy, listed = queue.policy, np.flatnonzero(others)
    listed = listed[np.argsort(pool.rating[listed], kind="stable")]
    anchors, plain = np.flatnonzero(listed == slot), pool._replace(key=np.zeros(len(pool.key)))

    def has_match(rules: int, picky_s: float = 0.0) -> bool:
        conditions = policy.conditions
        if conditions:
            conditions = conditions._replace(ways=conditions.ways[conditions.ways[:, 0] < rules])
        found = policy.searcher.search(
            plain._replace(picky_s=picky_s), conditions, listed, anchors, stage, _EFFORT
        )
        return bool(len(found.ends))

    if has_match(len(policy.rules.rules)):
        if has_match(len(policy.rules.rules), pool.picky_s):
            return None
        why = f"for {pool.picky_s:g} s, a large party waits for another to play against"
        return Blocker("large parties", why)
    if not has_match(0):
        parts = "parties, sides and roles" if policy.compiled.needs else "ratings and parties"
        return Blocker(parts, f"enough players are near, but their {parts} make no full teams")
    number = next(at for at in range(len(policy.rules.rules)) if not has_match(at + 1))
    rule = policy.rules.rules[number]
    ends = "" if rule.until_s is None else f"; it ends once all have waited {rule.until_s:g} s"
    reason = f"enough players are near, but too few of them keep the rule {rule}{ends}"
    return Blocker(f"the rule {rule}", reason)


def widening_s(queue: Queue, gap: float | None, waited_s: float, now_ms: int) -> float:
    """Returns the seconds until two bands that are this far apart meet."""
    policy = queue.policy
    if gap is None or not policy.widen_by:
        return math.inf
    every_s = policy.rules.widen_every_s / policy.speedup(now_ms, queue.waiting)[0]
    return float(math.ceil(gap / (2 * policy.widen_by)) * every_s - waited_s % every_s)
