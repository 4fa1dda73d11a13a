"""`yongyai topic`: train a topic, score pages by it, and compare the ways of crawling for one."""
