"""Who plays whom, and where."""
