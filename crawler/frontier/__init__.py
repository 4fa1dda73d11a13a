"""What the crawl knows, and so which request it makes next."""
