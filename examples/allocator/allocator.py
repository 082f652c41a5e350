"""A small outside allocator, for modes with `allocate = "external"`.

    python allocator.py http://127.0.0.1:8000

It follows the feed, starts a server for each match that needs one, and assigns the match to it.
Put your fleet's own call in `start_server`. With API keys, set ALLOCATOR_KEY to a server's key.
"""

import json
import os
import sys
import time
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen


def start_server(match: dict[str, Any]) -> dict[str, str]:
    """Returns a server for a match. Asked twice about one match, it must give the same."""
    print(f"starting a server in {match['region']} with {match['attributes']}", flush=True)
    return {"server_id": f"pod-{match['match_id']}", "address": f"{match['match_id']}.example:7777"}


def call(url: str, body: Any = None) -> Any:
    """Returns the reply, and tries again for as long as the API is away."""
    headers = {"Content-Type": "application/json"}
    if key := os.environ.get("ALLOCATOR_KEY"):
        headers["Authorization"] = f"Bearer {key}"
    while True:
        try:
            with urlopen(
                Request(url, body and json.dumps(body).encode(), headers), None, 60
            ) as got:
                return json.load(got)
        except OSError as error:
            if isinstance(error, HTTPError) and error.code < 500:
                raise
            time.sleep(1)


def allocate(api: str, match_id: str) -> None:
    url = f"{api}/v1/matches/{quote(match_id)}"
    if (match := call(url))["state"] == "allocating":  # the feed also tells of the past
        assignment = call(f"{url}/assign", start_server(match))
        print(f"{assignment['server']} has {assignment['teams']}", flush=True)


def follow(api: str) -> None:
    start = 0
    while True:
        try:
            page = call(f"{api}/v1/matchmaking/feed?start={start}&wait=30")
        except HTTPError as error:
            if error.code != 410:
                raise
            page = {"changes": [], "next": 0}  # it has fallen behind the feed
        for change in page["changes"]:
            if change["kind"] == "match" and change["state"] == "allocating":
                try:
                    allocate(api, change["match_id"])
                except HTTPError as error:  # another allocator was first, or the match is off
                    print(f"{change['match_id']}: {error}; stop any server for it", flush=True)
        start = page["next"]


if __name__ == "__main__":
    follow(sys.argv[1].rstrip("/"))
