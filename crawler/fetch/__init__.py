"""From one request to a capture, or to the reason why there is none."""
