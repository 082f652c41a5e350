"""Commands that add to a ladder or correct it."""
