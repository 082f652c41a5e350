"""Tunes rating settings, and predicts matches."""
