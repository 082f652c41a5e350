"""The one spelling of an id, wherever it comes in."""

from unicodedata import normalize

ERASED = "(erased)"  # what is shown for the id of any erased player


def clean_id(text: str) -> str:
    """Without space around it, and with accents composed."""
    return normalize("NFC", text.strip())


def alias(number: int) -> str:
    """What a past board holds in place of an erased id, by the number of the erasure.

    It starts with a space, as no id does, so it cannot be looked up or be another player's.
    """
    return f" {number} {ERASED}"


def shown_id(held: str) -> str:
    """The id to show for an id or an alias."""
    return ERASED if held.startswith(" ") else held
