"""A build's stages: scan, number, aliases, link, nodes, lists, levels, rank.

docs/stages.md works an example.
Stages run as tasks on an executor. A task takes and returns a few numbers and paths; the data moves through
files. Each task is deterministic and publishes its files by rename, so it may run twice, even at once.
"""
