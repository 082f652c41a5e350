"""Benchmarks on real Kafka and Redis. Run them with `./dev bench`."""
