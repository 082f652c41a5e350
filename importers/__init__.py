"""Reads files and data frames as results, patches, seeds, profiles and tickets."""
