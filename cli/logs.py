"""Logs to standard error: as text, or as JSON Lines with `LADDERLOG_LOG_FORMAT=json`."""

import json
import logging
import os

from ..core.times import to_text


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": to_text(int(record.created * 1000)),
            "level": record.levelname.lower(),
            "process": record.process,
            "message": record.getMessage(),
        }
        if record.exc_info:
            fields["traceback"] = self.formatException(record.exc_info)
        return json.dumps(fields)


def is_json() -> bool:
    return os.environ.get("LADDERLOG_LOG_FORMAT") == "json"


def set_up_logging() -> None:
    formatter = JsonFormatter() if is_json() else logging.Formatter("ladderlog: %(message)s")
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler])
    level = "DEBUG" if os.environ.get("LADDERLOG_DEBUG") else "INFO"
    logging.getLogger("ladderlog").setLevel(level)
