"""From the web to the repository."""
