"""The explorer: the queries' answers as pages for people, rendered on the server."""
