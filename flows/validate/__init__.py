"""The `validate` dataflow, in `flow.py`, and its steps."""
