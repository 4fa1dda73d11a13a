"""The parts of the crawl loop: its state, and the way of a capture from the network into that state."""
