"""Crawling and rebuilding on the event loop that answers queries."""
