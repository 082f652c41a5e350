"""Starts the flows, keeps them running, and tells how far they have come."""
