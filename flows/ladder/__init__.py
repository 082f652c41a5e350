"""The `ladder` dataflow, in `flow.py`, and its steps."""
