"""Crawling, building and exporting with progress and a summary, for the command line and for Python."""
