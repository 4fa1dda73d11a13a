"""Taking a capture in: it is parsed, stored and entered, and its links go back to the frontier."""
