"""Finds the rating settings that would have forecast a mode's matches best."""
