"""Gathering the pages from which a topic is learnt."""
