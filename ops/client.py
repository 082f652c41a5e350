"""The Python API. Each method loads only what it needs, so a program that reads starts fast."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import Invalid
from ..core.times import to_ms
from ..flows.deployment import Deployment, Settings
from ..sinks.reader import BoardReader, Page, Rank

if TYPE_CHECKING:
    from .adjust import Adjusted
    from .imports import Imported


def encode_result(game: str, match: Mapping[str, Any]) -> bytes:
    """The value of a record on the `results` topic. Times are datetimes or milliseconds."""
    from ..schemas.records import RESULT

    times = {name: to_ms(value) for name, value in match.items() if isinstance(value, datetime)}
    try:
        return RESULT.encode({"game": game, "match": {**match, **times}}, strict=True)
    except (ValueError, TypeError, OverflowError, AttributeError) as error:
        raise Invalid(f"the match does not fit match.avsc: {error}") from None


class Ladderlog(AbstractContextManager["Ladderlog"]):
    """A deployment. What is not given here comes from the `LADDERLOG_` variables."""

    def __init__(
        self,
        *,
        config: str | Path | None = None,
        kafka: str | None = None,
        redis: str | None = None,
        data: str | Path | None = None,
        prefix: str | None = None,
    ) -> None:
        settings = Settings.given(config=config, kafka=kafka, redis=redis, data=data, prefix=prefix)
        self._deployment = Deployment(settings)

    def top(self, board: str, k: int | None = 10, cursor: str | None = None) -> Page:
        """The first `k` entries, or those after a cursor. All of them if `k` is None."""
        return BoardReader(self._deployment.store).top(board, k, cursor)

    def rank(self, board: str, player_id: str) -> Rank:
        return BoardReader(self._deployment.store).rank(board, player_id)

    def neighbors(self, board: str, player_id: str, n: int = 5) -> Page:
        return BoardReader(self._deployment.store).neighbors(board, player_id, n)

    def report(self, game: str, matches: Iterable[Mapping[str, Any]]) -> None:
        """Append to `results`, as a game server would. Returns once they are in the log."""
        from ..log.log import RESULTS

        records = [
            (str(match.get("match_id")).encode(), encode_result(game, match)) for match in matches
        ]
        self._deployment.log.ensure(RESULTS)
        self._deployment.log.append(RESULTS, records)

    def import_file(
        self,
        game: str,
        path: str | Path,
        *,
        skip_bad: bool = False,
        wait: bool = True,
        **options: Any,
    ) -> "Imported":
        """The options are `map`, `set`, `date_format`, `decimal` and `encoding`."""
        from ..log.files.fields import FileOptions
        from .imports import import_file

        return import_file(
            self._deployment, game, Path(path), FileOptions(**options), skip_bad, wait
        )

    def adjust(
        self,
        board: str,
        player_id: str,
        *,
        by: float,
        reason: str,
        id: str | None = None,
        at: datetime | None = None,
        wait: bool = True,
    ) -> "Adjusted":
        from .adjust import adjust

        return adjust(self._deployment, board, player_id, by, reason, id, at and to_ms(at), wait)

    def run_until_idle(self) -> None:
        """Returns once all that is in the log now can be read."""
        from .run import run_until_idle

        run_until_idle(self._deployment)

    def close(self) -> None:
        self._deployment.close()

    def __exit__(self, *_: object) -> None:
        self.close()
