"""Commands that read the log to explain or check a ladder."""
