"""Looks into a ladder, and compares ladders."""
