"""The pure core: no Kafka, Redis, Bytewax, files or clock."""
