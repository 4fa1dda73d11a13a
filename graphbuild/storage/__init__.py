"""How arrays and adjacency lists lie on disk, plain or compressed."""

REMEDY = "copy the snapshot again or run `yongyai build`"  # For any file that is damaged.
