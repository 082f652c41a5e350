"""The Kafka and SQLite logs, their Bytewax source and sink, and result files."""
