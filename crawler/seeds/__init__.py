"""Where a crawl starts: seed lists, as people save them."""
