"""The `matchmake` dataflow, in `flow.py`, and its steps."""
