"""What is worked out from a snapshot when it is asked for."""
