"""The fold from a ledger to standings and ratings. Start with `ladder.py`."""
