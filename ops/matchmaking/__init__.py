"""Commands about tickets and queues, and the simulator."""
