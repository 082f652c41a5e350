"""Erases players, and merges two accounts of one."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from ...core.audit.impact import Impact
from ...core.entries import Merge
from ...core.errors import Invalid, NotFound
from ...core.ladder.ladder import Ladder
from ...core.ladder.reports import SEED
from ...core.match import checked_id
from ...core.purging import pseudonym
from ...core.times import DAY_MS, to_text
from ...importers.files.formats import FilesOrFrame
from ...importers.files.options import FileOptions
from ...importers.players import read_player_ids
from ...importers.reading import refuse
from ...log.kafka import KafkaLog
from ...runtime.clock import now_ms
from ...runtime.deployment import Deployment, Request
from ...runtime.profiles import copy_to_store
from ...runtime.rulebook import Rulebook
from ..writing.plans import Plan, carry_out, refuse_doubts
from ..writing.prepare import require_game
from ..writing.send import single
from .traces import EXPIRING


class Remains(NamedTuple):
    where: str
    until: str


class Erased(NamedTuple):
    player_id: str | None  # if there is only one
    state: str
    players: int
    games: list[str]
    remains: list[Remains]
    offset: int | None
    impact: None = None


class Merged(NamedTuple):
    player_id: str
    into: str
    shared_matches: int  # that both accounts played in, and that no longer count
    offset: int | None
    impact: Impact | None


def erase(
    deployment: Deployment,
    game: str | None,
    given: Sequence[str],
    reason: str,
    yes: bool,
    wait: bool,
) -> Erased:
    """Erases players and their merged accounts from a game, or from all. A repeat adds nothing."""
    player_ids = [checked_id("player_id", one) for one in given]
    games = [game] if game else Rulebook(deployment.log).games()
    if not (games and player_ids):
        raise Invalid(f"there is no {'player' if games else 'game'} to erase")
    unknown = set(() if yes else player_ids)
    for one in games:
        require_game(deployment, one)
        if not yes and one in Rulebook(deployment.log).games():
            ladder = deployment.ledgers.current(one)
            merged = {its for who in player_ids for its in ladder.moderation.accounts_of(who)}
            others = sorted(merged.difference(player_ids, ladder.moderation.erased))
            refuse_doubts(
                [
                    f"{its!r} was merged with them in {one}, and would be erased too"
                    for its in others[:5]
                ]
            )
            unknown = {who for who in unknown if not _is_known(ladder, who)}
    if unknown:
        advice = "To erase that id for good, give --yes"
        raise NotFound(f"{min(unknown)!r} has not played {game or 'any game'}. {advice}")
    # No note of an answer may keep an id, and a retry gives the same answer anyway.
    deployment.request = Request(expect_offset=deployment.request.expect_offset)
    answer = Erased(
        player_ids[0] if len(player_ids) == 1 else None,
        "erased",
        len({*player_ids}),
        games,
        [],
        None,
    )
    done = [_erase_from(deployment, one, player_ids, reason, answer, wait) for one in games]
    copy_to_store(deployment.log, deployment.framing, deployment.store)  # the profiles have gone
    return done[-1]._replace(remains=_remains(deployment, games))


def player_ids_in(source: FilesOrFrame, options: FileOptions) -> list[str]:
    player_ids, bad = read_player_ids(source, options)
    refuse(bad, "No one was erased")
    return player_ids


def merge(
    deployment: Deployment,
    game: str,
    old: str,
    new: str,
    reason: str,
    yes: bool,
    dry_run: bool,
    wait: bool,
) -> Merged:
    body = Merge(player_id=checked_id("player_id", old), into=checked_id("into", new))
    old, new, command = body["player_id"], body["into"], single(game, "merge", body, reason)

    def plan(ladder: Ladder) -> Plan[Merged]:
        moderation = ladder.moderation
        if moderation.present_id(old) == moderation.present_id(new):
            raise Invalid(f"{old!r} and {new!r} are one account already")
        if old in moderation.aliases:
            raise Invalid(
                f"{old!r} has been merged into {moderation.present_id(old)!r}; revert that first"
            )
        if erased := [one for one in (old, new) if {one, pseudonym(one)} & moderation.erased]:
            raise Invalid(f"{erased[0]!r} has been erased")
        doubts = [
            f"{one!r} has not played {game}" for one in (old, new) if not _is_known(ladder, one)
        ]
        if shared := _shared_matches(ladder, old, moderation.present_id(new)):
            together = f"both played in {len(shared):,} match(es), such as {shared[0]}"
            doubts.append(f"{together}, which would no longer count")
        if not (yes or dry_run):
            refuse_doubts(doubts)
        return Plan([command], Merged(old, new, len(shared), None, None))

    require_game(deployment, game)
    return carry_out(deployment, game, Merged, plan, dry_run, wait)


def _erase_from(
    deployment: Deployment,
    game: str,
    player_ids: list[str],
    reason: str,
    answer: Erased,
    wait: bool,
) -> Erased:
    def plan(ladder: Ladder) -> Plan[Erased]:
        accounts = dict.fromkeys(
            its for one in player_ids for its in ladder.moderation.accounts_of(one)
        )
        due = (one for one in accounts if not {one, pseudonym(one)} & ladder.moderation.erased)
        return Plan([single(game, "erasure", {"player_id": one}, reason) for one in due], answer)

    return carry_out(deployment, game, Erased, plan, False, wait)


def _is_known(ladder: Ladder, player_id: str) -> bool:
    return bool(ladder.players.find(player_id) or ladder.players.find(pseudonym(player_id)))


def _shared_matches(ladder: Ladder, *player_ids: str) -> list[str]:
    is_theirs, shared = pl.col("player").is_in(ladder.players.array([*player_ids]).tolist()), []
    for segment in ladder.history.segments:
        theirs = segment.frame(["offset", "player", "counts"]).filter(is_theirs, "counts")
        if len(twice := theirs.filter(pl.col("offset").is_duplicated())):
            rows = segment.frame(["offset", "match_id", "kind"]).join(twice, "offset", "semi")
            shared += sorted({*rows.filter(pl.col("kind") != SEED)["match_id"]})
    return shared


def _remains(deployment: Deployment, games: list[str]) -> list[Remains]:
    """Says where an erased id still is."""
    log, purge = deployment.log, " and ".join(f"`ladderlog purge {game}`" for game in games)
    kept = "the ledger and its caches" if isinstance(log, KafkaLog) else "the data folder"
    found = [Remains(kept, purge), Remains("backups", "the first backup after that")]
    if isinstance(log, KafkaLog):
        for topic in filter(log.describe, EXPIRING):
            retention_ms = int(log.facts(topic).config["retention.ms"])
            until = (
                to_text(now_ms() + retention_ms + DAY_MS)[:10] if retention_ms >= 0 else "for ever"
            )
            found.append(Remains(f"the topic {topic.name}", until))
        found.append(Remains("the keys of profiles and ratings", "Kafka has compacted them"))
    return [*found, Remains("your own topics, and earlier exports", "you delete it there")]
