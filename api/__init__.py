"""The HTTP API and the console. Start with `app.py`."""
