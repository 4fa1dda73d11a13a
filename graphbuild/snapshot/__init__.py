"""A snapshot's files, and the graph that reads them."""
