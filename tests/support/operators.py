"""Operators who use the real commands, several at once and with no rules file.

Their changes commute, so the truth is the same in whichever order the acknowledged ones fell.
"""

from contextlib import suppress
from functools import partial

from ladderlog import Invalid, NotFound
from ladderlog.importers.files.columnar import Frame
from ladderlog.importers.files.options import FileOptions
from ladderlog.importers.players import AdjustmentRow
from ladderlog.ops.audits.ranges import Bounds
from ladderlog.ops.corrections import adjust, backfill, revert
from ladderlog.ops.moderation import integrity
from support.arena import TABLE
from support.build import command


class Operators:
    def __init__(self, arena, run):
        """`run` calls a command with a deployment, again if it crashes, and returns its answer."""
        self._arena, self._rng, self._run = arena, arena.rng, run
        self._busy = []  # the match and the player of each patch that is under way
        self._matches = set()  # those that no program's command will touch
        self._undoable = []

    def act(self):
        arena, rng = self._arena, self._rng
        free = sorted(arena.truth.keys() - (arena.commanded - self._matches))
        if free:
            self._matches.add(match_id := rng.choice(free))
            arena.commanded.add(match_id)
            jobs = [self._patch] * 3 + [self._void, self._approve, self._adjust, self._revert]
            self._try(rng.choice(jobs), match_id)

    def interject(self):
        """A second operator goes for the match that the first is patching."""
        if len(self._busy) == 1 and self._busy[0][0] in self._arena.truth:
            self._try(self._rng.choice([self._patch] * 4 + [self._void]), self._busy[0][0])

    def _try(self, job, match_id):
        with suppress(Invalid, NotFound):  # it was refused aloud, so the truth is as it was
            job(match_id, wait=self._rng.random() < 0.3)

    def _patch(self, match_id, wait):
        truth, score = self._arena.truth, float(self._rng.randrange(10, 99))
        players = [one["player_id"] for one in truth[match_id]["participants"]]
        who = self._rng.choice([one for one in players if (match_id, one) not in self._busy])
        rows = Frame({"match_id": [match_id], "player_id": [who], "score": [score]})
        how = backfill.BackfillOptions(patch=True, wait=wait)
        self._busy.append((match_id, who))
        try:
            self._run(lambda it: backfill.backfill(it, "arena", rows, FileOptions(), "r", how))
        finally:
            self._busy.pop()
        for one in truth[match_id]["participants"] if match_id in truth else ():
            one["score"] = score if one["player_id"] == who else one["score"]

    def _void(self, match_id, wait):
        self._run(lambda it: backfill.void(it, "arena", match_id, "r", False, wait))
        self._arena.truth.pop(match_id, None)

    def _approve(self, _, wait):
        def approve(it):
            for case in integrity.list_cases(it.ledgers, "arena", None, with_closed=True):
                with suppress(Invalid):  # approved already, perhaps by this one before it crashed
                    integrity.review(
                        it,
                        "arena",
                        "approve",
                        integrity.CaseSelection([case.case]),
                        "r",
                        False,
                        wait,
                    )
                self._arena.held.discard(case.match_id)

        self._run(approve)

    def _adjust(self, _, wait):
        own_id = str(self._rng.random())
        row = AdjustmentRow("p1", float(self._rng.randrange(1, 50)), own_id, 0, "r")
        done = self._run(partial(adjust.adjust, board=TABLE, row=row, wait=True, dry_run=False))
        where = {"season": "all/all", "region": "global", "board": "table"}
        entry = command("adjustment", where | {"player_id": "p1", "by": row.by, "at": 0}, own_id)
        self._arena.adjustments.append(entry)
        self._undoable += [(done.offset, entry)] * (done.offset is not None)

    def _revert(self, match_id, wait):
        if not self._undoable:
            self._adjust(match_id, wait)
        if self._undoable:
            offset, entry = self._undoable.pop()

            def undo(it):
                try:
                    revert.revert(
                        it, "arena", offset, Bounds(), revert.Only(), "r", False, False, wait
                    )
                except Invalid as error:  # by this one, before it crashed
                    assert "reverted already" in str(error)

            self._run(undo)
            self._arena.adjustments.remove(entry)
