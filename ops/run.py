"""Runs the flows."""

import logging
from collections.abc import Callable, Container, Sequence
from contextlib import ExitStack, suppress
from functools import partial

from prometheus_client import CollectorRegistry
from prometheus_client.multiprocess import MultiProcessCollector

from ..core.errors import Invalid, Unavailable, Unsafe
from ..core.rules import Rules
from ..log.log import EVENTS, MATCHES, RATINGS, ledger
from ..runtime import inputs
from ..runtime.deployment import Deployment
from ..runtime.rulebook import Rulebook
from ..runtime.settings import Settings
from ..supervision.runner import FLOWS, is_running
from ..supervision.supervisor import Job, following, supervise
from .monitoring.health import replica_faults, unusable
from .monitoring.monitor import monitoring
from .monitoring.probe import Probe
from .monitoring.schedule import verify_when_due
from .monitoring.status import needed_flows
from .writing.prepare import how_the_file_differs, no_rules, prepare
from .writing.settings import is_outdated, move_archive, record_settings, warn_of_other_settings
from .writing.settle import WRITING_FLOWS, settle, settle_swaps

logger = logging.getLogger("ladderlog")


def run_until_idle(
    deployment: Deployment, names: Sequence[str] = (), accept_loss: bool = False
) -> None:
    names = _set_up(deployment, names, accept_loss)
    settle(deployment, names, always_run=True)
    if "matchmake" in names:  # for the voids of the matches that it has aborted
        settle(deployment, [name for name in names if name in WRITING_FLOWS])


def run_for_ever(
    deployment: Deployment,
    names: Sequence[str],
    accept_loss: bool,
    set_up_logging: Callable[[], None],
    metrics_at: str | None,
    verify_every_s: float | None,
) -> None:
    names = _set_up(deployment, names, accept_loss)
    if "matchmake" in names:
        deployment.check_secret(deployment.games())
    deployment.close()
    jobs: dict[str, Job] = {name: following(name) for name in names}
    if verify_every_s:
        jobs["verify"] = partial(verify_when_due, verify_every_s)

    def require_ready() -> None:
        if idle := [name for name in names if not is_running(deployment, name)]:
            raise Unavailable(f"no process is running {idle[0]}")

    with ExitStack() as stack:
        if metrics_at:
            registry = CollectorRegistry()
            MultiProcessCollector(registry)
            registry.register(Probe(deployment))  # pyright: ignore[reportArgumentType]
            stack.enter_context(monitoring(metrics_at, registry, require_ready))
        supervise(deployment.settings, jobs, set_up_logging)


def _set_up(deployment: Deployment, names: Sequence[str], accept_loss: bool) -> Sequence[str]:
    """Makes the log ready for these flows, or for all that are needed. Returns their names."""
    if unknown := [name for name in names if name not in FLOWS]:
        raise Invalid(f"there is no flow {unknown[0]!r}; the flows are {', '.join(FLOWS)}")
    needs_store = set(names) != {"matchmake"}
    if needs_store:
        settle_swaps(deployment)
    rulebook, store = Rulebook(deployment.log), deployment.store if needs_store else None
    broken = {game: why for game in rulebook.games() if (why := unusable(rulebook, store, game))}
    games = [game for game in deployment.filed if game not in broken]
    unapplied = [game for game in games if _has_other_rules(deployment, rulebook, game)]
    if broken and not games and len(broken) == len(rulebook.games()):
        raise next(iter(broken.values()))
    rulebook = prepare(deployment, games, needs_store)
    if not rulebook.games():
        raise no_rules(deployment.settings)
    _record_this_hosts_settings(
        deployment.settings, deployment.filed, rulebook, [*broken, *unapplied]
    )
    in_force = deployment.games(rulebook)
    inputs.ensure_topics(deployment.log, in_force)
    _log_faults(rulebook, broken)
    if "matchmake" in names and not in_force.with_matchmaking:
        raise Invalid("no mode of any game has `teams` or `sides`, so none has matchmaking")
    with suppress(Unavailable):  # a missing schema is named now; an outage only pauses a flow
        for topic in (MATCHES, EVENTS, RATINGS):
            deployment.framing.outbound(topic, b"")
    if accept_loss:
        inputs.accept_loss(inputs.inputs(deployment.log, in_force.inputs), rulebook.bookmarks)
    return [name for name in FLOWS if name in names] or needed_flows(in_force)


def _has_other_rules(deployment: Deployment, rulebook: Rulebook, game: str) -> bool:
    """During a rollout the file is older or newer than the ledger, whose rules then hold."""
    if problem := how_the_file_differs(deployment, rulebook, game):
        logger.warning("going by the ledger: %s", problem)
    return bool(problem)


def _log_faults(rulebook: Rulebook, broken: dict[str, Unsafe]) -> None:
    for game, error in broken.items():
        logger.error("%s: %s", game, error)
    ledgers = [ledger(game) for game in rulebook.games() if game not in broken]
    for topic, fault in replica_faults(rulebook.log, ledgers):
        logger.warning("%s: %s. %s", topic.name, fault.found, fault.mend)


def _record_this_hosts_settings(
    settings: Settings, filed: dict[str, Rules], rulebook: Rulebook, skipped: Container[str]
) -> None:
    """Makes an edit of the rules file take effect. Without a file, the log's settings stand."""
    move_archive(settings, rulebook.bookmarks)
    for game in (game for game in rulebook.readable_games() if game not in skipped):
        history = rulebook.history(game)
        if game in filed and is_outdated(settings.config, history, filed[game]):
            warn_of_other_settings(settings, rulebook, game, filed[game])
        elif game in filed:
            record_settings(settings, rulebook, game, filed[game])
        elif history.settings is None:
            logger.warning("%s runs with default settings: no rules file has given it any", game)
            if filed:  # which has dropped the game, so none will
                record_settings(settings, rulebook, game, history.timeline.latest)
