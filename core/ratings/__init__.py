"""Rating systems as compiled kernels, and the loop that applies them in match order."""
