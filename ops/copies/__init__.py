"""Copies of the data outside the log: backups, exports and Iceberg tables."""
