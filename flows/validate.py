"""The `validate` dataflow: results and commands in, ledger entries and rejects out."""

import logging
from functools import cache, partial

import bytewax.operators as op
from bytewax.dataflow import Dataflow

from ..core.matchmaking.records import Request
from ..log.bookmarks import input_mark
from ..log.guard import Guard
from ..log.log import REJECTS, REQUESTS
from ..log.sink import Sink
from ..log.source import LogSource, Span
from ..schemas.matchmaking import encode_request
from ..schemas.records import REJECT
from .days import Days
from .deployment import Deployment
from .inputs import ensure_topics, inputs
from .inspector import Inspector
from .judge import Judge, Verdicts
from .profiles import Memberships
from .rulebook import Rulebook

logger = logging.getLogger("ladderlog")

BATCH_RECORDS = 4_000  # so that the ids of their matches fit one release


def build(deployment: Deployment, guard: Guard, until_idle: bool) -> Dataflow:
    ensure_topics(deployment)
    log, rulebook = deployment.log, Rulebook(deployment.log)
    days, partitions = Days(deployment, rulebook), inputs(log)
    infos = {one.topic: one.info for one in partitions}
    starts = {(one.topic, one.partition): one.position(rulebook.bookmarks) for one in partitions}
    spans = [Span(one.topic, one.partition, one.end if until_idle else None) for one in partitions]
    judge = Judge(deployment, rulebook, {topic.name: info.id for topic, info in infos.items()})
    inspector = cache(partial(Inspector, deployment, Memberships(log)))
    for game in deployment.games:
        inspector(game)  # so that a signal that cannot be loaded is named now

    def append(verdicts: Verdicts) -> None:
        """At least once: after a crash the batch is read again, and gets the same ids."""
        span, records, *_ = verdicts.batch
        # 1. Inspect and append the entries, seat releases and rejects. Wait until they are stored.
        for amendment in verdicts.amendments:
            rulebook.mark(*amendment)
        for game, entries in verdicts.entries.items():
            inspector(game).append(entries)
        if verdicts.amendments:
            rulebook.refresh()
        for game in verdicts.served.keys() & deployment.matched_games.keys():
            release = Request(game, "release", {"match_ids": verdicts.served[game]})
            log.append(REQUESTS, [(game.encode(), encode_request(release))])
        log.append(REJECTS, verdicts.rejects)
        if rejects := verdicts.rejects:
            logger.warning(
                "%d record(s) of %s went to rejects, the last because: %s",
                *(len(rejects), span.topic.name, REJECT.decode(rejects[-1][1])["reason"]),
            )
        # 2. Only then move the bookmark.
        rulebook.bookmarks.set(
            input_mark(span.topic, span.partition), infos[span.topic], records.end
        )

    def append_and_mark_days(verdicts: Verdicts) -> None:
        if verdicts.batch.is_news:
            append(verdicts)
        days.poll()

    flow = Dataflow("validate")
    batches = op.input(
        "read",
        flow,
        LogSource(
            log, spans, lambda span: starts[span[:2]], BATCH_RECORDS, guard, deployment.progress
        ),
    )
    verdicts = op.filter_map("judge", batches, guard(judge.judge))
    op.output("append", verdicts, Sink(append_and_mark_days, guard))
    return flow
