"""Train a model on a split, and write its run directory."""
