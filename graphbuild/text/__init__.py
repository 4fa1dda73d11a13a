"""The text of a snapshot's pages: reading it, keeping it, cutting it into words, and finding its copies."""
