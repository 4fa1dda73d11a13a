"""Crawling for a topic."""
