"""What every query shares: choosing the snapshot, finding the node, paging and formatting."""
