"""Opens an object store with deadlines, and words its errors without secrets."""

import re
from datetime import timedelta
from typing import Any

from obstore.store import ObjectStore, from_url

PATIENCE = timedelta(seconds=10)  # with a store that says nothing


def store_at(url: str) -> ObjectStore:
    """Plain HTTP is used only where the URL, or the store's endpoint, asks for it."""
    timeouts = {"connect_timeout": PATIENCE, "read_timeout": PATIENCE, "timeout": "1h"}
    options: Any = timeouts | {"allow_http": True}
    retries: Any = {"max_retries": 2, "retry_timeout": PATIENCE}
    return from_url(url, client_options=options, retry_config=retries)


def cause_of(error: Exception) -> str:
    """Returns a store's error without any URL's login and query, which may be secrets."""
    return re.sub(r"(?<=://)[^/\s]*@|\?\S*", "", str(error).partition("\n")[0])[:300]
