"""Captures on disk: the WebBase format, and the repository of one file a site."""
