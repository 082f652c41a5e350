"""Runs the flows."""

from collections.abc import Callable, Sequence

from ..core.errors import Invalid
from ..flows import inputs
from ..flows.deployment import Deployment
from ..flows.runner import FLOWS
from ..flows.supervisor import supervise
from .prepare import no_rules, prepare, timeline_of
from .settle import settle


def run_until_idle(
    deployment: Deployment, names: Sequence[str] = (), accept_loss: bool = False
) -> None:
    settle(deployment, _prepared(deployment, names, accept_loss), always_run=True)


def run_for_ever(
    deployment: Deployment,
    names: Sequence[str],
    accept_loss: bool,
    set_up_logging: Callable[[], None],
) -> None:
    names = _prepared(deployment, names, accept_loss)
    if "matchmake" in names and any(rules.tokens for rules in deployment.matched_games.values()):
        _ = deployment.keyring  # so that a missing secret is named now, and not at the first match
    deployment.close()
    supervise(deployment.settings, names, set_up_logging)


def _prepared(deployment: Deployment, names: Sequence[str], accept_loss: bool) -> Sequence[str]:
    if unknown := [name for name in names if name not in FLOWS]:
        raise Invalid(f"there is no flow {unknown[0]!r}; the flows are {', '.join(FLOWS)}")
    for game in deployment.games:
        timeline_of(deployment, game)
    if "matchmake" in names and not deployment.matched_games:
        raise Invalid(
            f"no mode in {deployment.settings.config} has `teams`, so none has matchmaking"
        )
    rulebook = prepare(deployment, deployment.games, needs_store=set(names) != {"matchmake"})
    if not rulebook.games():
        raise no_rules(deployment)
    if accept_loss:
        inputs.accept_loss(deployment.log, rulebook.bookmarks)
    wanted = names or [name for name in FLOWS if name != "matchmake" or deployment.matched_games]
    return [name for name in FLOWS if name in wanted]
