"""Read sources, curate, split, measure leakage and write an edition."""
