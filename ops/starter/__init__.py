"""Writes a first rules file, on its own or to suit a result file or a topic."""
