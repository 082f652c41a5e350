"""How any command writes: prepare, plan, send, and wait for the flows."""
