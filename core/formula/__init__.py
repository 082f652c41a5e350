"""The SQL of boards: its tree, its parser, and its evaluation."""
