"""The callback by which a long task reports its progress."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]  # what is being done, how much of it is, and of how much


def silent(task: str, done: int, total: int) -> None:
    pass
