"""What a capture says: a page, a robots.txt or a sitemap. The build reads pages with this code too."""
