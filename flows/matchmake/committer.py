"""The sink of `matchmake`: it writes each zone's decisions through that zone's fenced writer."""

from typing import NamedTuple

from ...log.bookmarks import ZoneProgress
from ...log.log import COMMANDS, FORECASTS, MATCHES, REQUESTS, Record
from ...runtime.rejecting import append_rejects
from ...runtime.worker import Worker


class Commit(NamedTuple):
    zone_id: str
    decisions: list[Record]
    voids: list[Record]  # of the live matches that were aborted
    rejects: list[Record]
    forecasts: list[Record]
    progress: ZoneProgress


class Committer:
    """Decisions are written exactly once, and voids and rejects at least once."""

    def __init__(self, worker: Worker) -> None:
        self._log, self._framing = worker.log, worker.deployment.framing
        self._bookmarks = worker.rulebook.bookmarks
        ours = (zone for zone in worker.games.zoning.zones if worker.owns(zone.number))
        self._writers = {zone.id: worker.log.fenced_writer(MATCHES, zone.number) for zone in ours}

    def write(self, commits: list[Commit]) -> None:
        """If it raises, the operators are ahead of the log, and the flow has to start again."""
        framed = self._framing.outbound
        for commit in commits:
            append_rejects(self._log, REQUESTS.name, commit.rejects)
            if records := [(key, framed(MATCHES, one or b"")) for key, one in commit.decisions]:
                self._writers[commit.zone_id].commit(records)
            if commit.voids:
                self._log.append(COMMANDS, commit.voids)
        moved = {one.zone_id: one.progress for one in commits if one.decisions}
        self._bookmarks.zones.update(moved)
        self._log.append(FORECASTS, [record for one in commits for record in one.forecasts])
