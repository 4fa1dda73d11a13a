"""PageRank and its solvers."""
