"""Caches of the log: the Redis and SQLite stores, and Parquet files."""
