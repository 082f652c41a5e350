"""What the tests share: builders, the slow reference, and deployments on real servers."""
