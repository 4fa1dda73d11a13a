"""Benchmarks. Run one with `python -m benchmarks.NAME --help`, or all with `make bench`."""
