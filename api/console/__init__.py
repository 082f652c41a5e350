"""The console's pages, served as they stand."""
