"""Which results to trust."""
