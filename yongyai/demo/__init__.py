"""The demo: a sample Thai web, crawled, built and served with no internet."""
