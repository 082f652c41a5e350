"""Result files as people save them. Start with `results.py`."""
