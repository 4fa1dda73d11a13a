"""From a list of Thai URLs to a web graph that anyone can query."""
