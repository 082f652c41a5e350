"""Commands of this checkout and of the first release, for figures that compare the two."""

import os
import subprocess
import sys
from typing import Any

from support.releases import released_code

FIRST = "0.1.0"


def started(release: str | None, *words: str, **options: Any) -> subprocess.Popen[bytes]:
    """Starts `ladderlog` as a release has it, or with None as it is here."""
    code = {"PYTHONPATH": released_code(release)} if release else {}
    options["env"] = os.environ | code | options.get("env", {})
    return subprocess.Popen([sys.executable, "-m", "ladderlog", *words], **options)
