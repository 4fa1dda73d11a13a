"""Entities: the institutions that a study is about. docs/entities.md has the rules."""
