"""What the flows and the commands run on: settings, connections, recorded rules and leases."""
