"""When two addresses are one page. The crawl and the build both go by this. docs/aliases.md has the rules."""
