"""The one spelling of an id, wherever it comes in."""

from unicodedata import normalize


def clean_id(text: str) -> str:
    """Without space around it, and with accents composed."""
    return normalize("NFC", text.strip())
