"""What operators do to a deployment, shared by the commands and the Python API."""
