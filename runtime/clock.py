"""The wall clock, which the core never reads."""

import time


def now_ms() -> int:
    return time.time_ns() // 1_000_000
