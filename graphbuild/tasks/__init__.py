"""How the stages run: as tasks of bounded memory, here or on a cluster, with files between them."""
