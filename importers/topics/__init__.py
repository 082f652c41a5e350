"""Reads the records of a team's own topics as results, corrections and voids."""
