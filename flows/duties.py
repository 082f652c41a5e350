"""What a flow's process does each second, beside its dataflow."""

from collections.abc import Callable
from contextlib import suppress

from ..core.errors import LadderlogError, Unavailable
from ..log.bookmarks import Bookmarks
from ..log.log import MATCHES, REQUESTS, Topic, ledger
from .deployment import Deployment
from .gauges import gauges
from .inputs import input_topics

Duty = Callable[[], None]  # it raises to end the flow


def showing_offsets(deployment: Deployment, flow: str) -> Duty:
    """Commits the flow's offsets to its consumer group. That is for display, so it may fail."""
    its_gauges = [] if deployment.settings.rebuild_prefix else gauges(deployment, flow)
    shown: dict[tuple[Topic, int], int] = {}

    def show() -> None:
        with suppress(LadderlogError):
            offsets = {(one.topic, one.partition): one.position() for one in its_gauges}
            if offsets != shown:
                deployment.log.commit(flow, offsets)
                shown.update(offsets)

    return show


def watching_topics(deployment: Deployment, flow: str) -> Duty:
    """A dataflow's inputs are fixed, so it has to start again when topics come, go or grow.

    The matchmaker starts again at a change of rules too, to read them.
    """
    log = deployment.log
    bookmarks = Bookmarks(log)

    def look() -> list[object]:
        bookmarks.refresh()
        if flow == "matchmake":
            return [log.describe(REQUESTS), log.describe(MATCHES), bookmarks.under("charter/")]
        topics = *input_topics(deployment), *map(ledger, bookmarks.games())
        return [log.describe(topic) for topic in topics]

    at_start = look()

    def watch() -> None:
        if look() != at_start:
            raise Unavailable("its topics or rules have changed")

    return watch
