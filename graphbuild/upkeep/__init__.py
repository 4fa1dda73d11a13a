"""Keeping a workspace for years: adding to it, removing from it and compacting it. See docs/upkeep.md."""
