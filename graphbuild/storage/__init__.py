"""How arrays and adjacency lists lie on disk, plain or compressed."""
