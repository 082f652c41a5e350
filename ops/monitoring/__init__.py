"""Status, metrics, health and `doctor`."""
