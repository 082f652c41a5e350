"""The Bytewax dataflows."""
