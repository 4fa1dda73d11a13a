"""The rules for crawling into a workspace. Python, the command line and the live service all follow them."""
