"""The Kafka and SQLite logs, and their Bytewax source and sink."""
