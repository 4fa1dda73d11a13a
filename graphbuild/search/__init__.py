"""Finding pages by their words. docs/search.md says what is found, and in which order."""
