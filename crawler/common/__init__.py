"""What all packages share: errors, URLs, domains, workers, locks and files that are written whole."""
