"""The one spelling of an id, wherever it comes in, and how messages quote one."""

import re
from unicodedata import normalize

ERASED = "(erased)"  # what is shown for the id of any erased player

# As `repr` quotes an id. A message that was cut short may end within one.
QUOTED = re.compile(r"""(?<!\w)(['"])(?:\\.?|(?!\1)[^\\])*(?:\1|\Z)""")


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


def without_ids(message: str) -> str:
    """Blanks all that a message quotes, for a log: its lines outlast a later erasure."""
    return QUOTED.sub("'...'", message)
