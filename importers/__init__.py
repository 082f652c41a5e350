"""Reads files, data frames and teams' own topics, as results and what else a ladder takes."""
